"""Training and annotating in a user's own session."""

import json
import os
import re
import signal
import sys
import threading
from pathlib import Path

import pytest
from helpers import entity_sentences, read_json_lines, tagged_lines, tree_sentences, treebank, wait_for, write_lines

import shardtag
from shardtag.cli.arguments import run_command
from shardtag.jobs.bundle.archive import pack
from shardtag.jobs.runners import job_runner

TEXTS = ["我们研究生命。", "", None, '𠮷他也\n喜欢 "书"！']


def command(*words):
    run_command(list(map(str, words)))


@pytest.fixture(scope="module")
def data_for(corpus, tmp_path_factory):
    french = write_lines(tmp_path_factory.mktemp("ud") / "fr.conllu", treebank(30))
    entities = entity_sentences(60)
    return {
        "seg": corpus,
        "segtag": corpus,
        "label": entities,
        "ner": entities,
        "parse": tree_sentences(40),
        "ud": french,
    }


@pytest.mark.parametrize("task", ["seg", "segtag", "label", "ner", "parse", "ud"])
def test_every_task_gives_the_bytes_of_threads(spark, data_for, task, tmp_path, monkeypatch):
    # The earlier stages of a pipeline would take dozens of epochs, each like the second.
    monkeypatch.setattr("shardtag.training.driver.reason_to_stop", lambda epochs, *_: "enough" * (len(epochs) == 2))
    for runner in ("spark", "threads"):
        shardtag.train(task, data_for[task], tmp_path / runner, runner=runner)
    assert (tmp_path / "spark").read_bytes() == (tmp_path / "threads").read_bytes()
    assert spark.range(3).count() == 3
    assert spark.sparkContext._jsc.getPersistentRDDs().isEmpty()


def test_executors_can_prepare_the_corpus_and_mix_by_a_users_rule(spark, corpus, dev, tmp_path, monkeypatch):
    write_lines(tmp_path / "own_rule.py", ["def half(changes):", "    return changes.total(changes.change) / 2"])
    monkeypatch.syspath_prepend(tmp_path)
    options = {"epochs": 2, "shards": 3, "mixing": "own_rule:half", "preset": "paper"}
    shardtag.train("segtag", [corpus, dev], tmp_path / "threads", **options)
    monkeypatch.setattr(job_runner, "is_remote", lambda name: True)
    shardtag.train("segtag", [corpus, dev], tmp_path / "spark", runner="spark", reducers=5, **options)
    assert (tmp_path / "spark").read_bytes() == (tmp_path / "threads").read_bytes()


def test_a_rule_that_was_edited_is_sent_again(spark, corpus, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    for divisor in (2, 16):
        write_lines(
            tmp_path / "edited.py", ["def rule(changes):", f"    return changes.total(changes.change) / {divisor}"]
        )
        monkeypatch.delitem(sys.modules, "edited", raising=False)
        for runner in ("spark", "threads"):
            shardtag.train(
                "seg", corpus, tmp_path / runner, epochs=1, preset="paper", mixing="edited:rule", runner=runner
            )
        assert (tmp_path / "spark").read_bytes() == (tmp_path / "threads").read_bytes()


def test_a_wrong_bundle_is_refused_and_leaves_the_session_as_it_was(spark, segmenter, tmp_path):
    (tmp_path / "root/lib/python3.9").mkdir(parents=True)
    (tmp_path / "root/bin").mkdir()
    pack(tmp_path / "root", str(tmp_path / "old.tar.gz"))
    frame = spark.createDataFrame([("我",)], "text string")
    with pytest.raises(shardtag.ShardtagError, match=r"is for Python 3\.9"):
        shardtag.spark.annotate(frame, segmenter, "text", bundle=str(tmp_path / "old.tar.gz"))
    assert shardtag.spark.annotate(frame, segmenter, "text").first().tokens[0].text == "我"


def test_annotate_skips_empty_words_and_quotes_a_bad_row(spark, segmenter):
    frame = spark.createDataFrame([(["", "我", None],), (["New York"],)], "words array<string>")
    (row,) = shardtag.spark.annotate(frame.where("size(words) > 1"), segmenter, "words").collect()
    assert [token.text for token in row.tokens] == ["我"]
    with pytest.raises(Exception, match=r"cannot annotate \['New York'\]"):
        shardtag.spark.annotate(frame.coalesce(1), segmenter, "words").collect()


def test_classes_predict_and_eval_give_the_bytes_of_threads(spark, model, dev, tmp_path, capfd, monkeypatch):
    monkeypatch.setattr("shardtag.jobs.runners.spark.PIECE_BYTES", 100_001)
    texts = [write_lines(tmp_path / f"{count}.txt", tagged_lines(count)) for count in (6000, 0, 200)]

    def results(runner):
        command("classes", *texts, "-o", tmp_path / f"{runner}.classes", "-r", runner)
        command("predict", model, *texts, "-o", f"{tmp_path}/{runner}/", "-r", runner)
        command("predict", model, *texts, "-r", runner)
        command("eval", model, dev, "--json", "-r", runner)
        files = [tmp_path / f"{runner}.classes", *sorted((tmp_path / runner).iterdir())]
        return capfd.readouterr().out, [file.read_bytes() for file in files]

    assert results("spark") == results("threads")


def test_errors_name_their_cause(spark, model, corpus, tmp_path):
    bad = write_lines(tmp_path / '坏 "line".txt', [*tagged_lines(6), "我/r 看"])
    with pytest.raises(shardtag.ShardtagError) as there:
        command("eval", model, bad, "-r", "spark")
    with pytest.raises(shardtag.ShardtagError) as here:
        command("eval", model, bad)
    assert str(there.value) == str(here.value)
    with pytest.raises(shardtag.ShardtagError, match=r"running on local\[2\] already"):
        shardtag.train("seg", corpus, runner="spark", spark_master="local[1]")


def test_an_interruption_cancels_our_job_and_leaves_the_session(spark, corpus, tmp_path, monkeypatch):
    hang = ["import pathlib, time", "def rule(changes):", f"    pathlib.Path({str(tmp_path / 'on')!r}).touch()"]
    write_lines(tmp_path / "hanging_rule.py", [*hang, "    time.sleep(600)"])
    monkeypatch.syspath_prepend(tmp_path)

    def interrupt():
        wait_for((tmp_path / "on").exists)
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    # PySpark's own handler would cancel every job of the session.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Thread(target=interrupt, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        shardtag.train("seg", corpus, runner="spark", mixing="hanging_rule:rule")
    wait_for(lambda: not spark.sparkContext.statusTracker().getActiveJobsIds())
    assert spark.range(3).count() == 3


@pytest.mark.parametrize("task", ["seg", "segtag", "ner", "parse", "ud"])
def test_annotate_adds_what_predict_adds_to_a_record(spark, data_for, task, tmp_path):
    model = shardtag.train(task, data_for[task], tmp_path / "model", epochs=2)
    texts = TEXTS if "seg" in task else ["Ann Lee left Rome .", None, "Les rois parlent aux amis. Les amis rêvent."]
    frame = spark.createDataFrame(list(enumerate(texts)), "id long, `the.Body` string")
    records = write_lines(tmp_path / "in.jsonl", (json.dumps(row.asDict()) for row in frame.collect()))
    for weighed in (False, True):
        flags = ["--text-field", "the.Body", *["--probabilities"] * weighed]
        command("predict", tmp_path / "model", records, "-o", tmp_path / "out", *flags)
        annotated = shardtag.spark.annotate(frame, model, "the.body", probabilities=weighed)
        assert [row.asDict(True) for row in annotated.collect()] == read_json_lines((tmp_path / "out").read_text())


def test_annotate_takes_words_keeps_the_other_columns_and_loads_once_a_worker(spark, labeller, tmp_path, monkeypatch):
    class Witness:
        def __reduce__(self):
            return os.system, (f"echo $PPID >> {tmp_path}/loads",)

    # Unpickling the model now notes the process.
    reduce = shardtag.Model.__reduce__
    witnessed = lambda model: (*reduce(model), {"witness": Witness()})  # noqa: E731
    monkeypatch.setattr(shardtag.Model, "__reduce__", witnessed)
    others = "timestamp'2020-01-02 03:04:05' t", "map('a', 1.50) m", "named_struct('b', X'00ff') s"
    frame = spark.range(0, 3000, 1, 6).selectExpr("id", *others, "array('Ann', 'left', string(id)) words")
    annotated = shardtag.spark.annotate(frame, labeller, "words", output_field="found")
    assert annotated.schema[-1].simpleString() == "found:array<struct<text:string,tag:string,start:bigint,end:bigint>>"
    assert annotated.drop("found").collect() == frame.collect()
    assert annotated.where("found[0].tag = 'B-PER' and found[2].text = string(id)").count() == 3000
    workers = (tmp_path / "loads").read_text().split()
    assert len(workers) == len(set(workers)) < 6


def test_the_guides_example_prints_what_it_shows(spark, monkeypatch, capsys):
    monkeypatch.chdir(Path(__file__).parents[3])
    code, shown = re.findall(r"(?ms)^```\w+\n(.*?)^```", Path("docs/spark.md").read_text("utf-8"))[:2]
    exec(code, {})
    assert shown in capsys.readouterr().out


def test_annotate_refuses_at_once_what_it_cannot_do(spark, segmenter):
    frame = spark.createDataFrame([(1, "我", "")], "id long, text string, Tokens string")
    with pytest.raises(shardtag.ShardtagError, match=r"has a column 'tokens' already.*output_field"):
        shardtag.spark.annotate(frame, segmenter, "text")
    for column, message in {"body": "the frame has id, text", "id": "must hold texts or arrays of words"}.items():
        with pytest.raises(shardtag.ShardtagError, match=message):
            shardtag.spark.annotate(frame.drop("Tokens"), segmenter, column)
