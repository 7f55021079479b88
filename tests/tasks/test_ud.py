import io
import json
import pickle
import re
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import fail, read_json_lines, succeed, treebank, write_lines
from udtools import udeval

import shardtag
from shardtag import ShardtagError
from shardtag.corpus.io.sources import Source
from shardtag.corpus.readers import prose
from shardtag.jobs.core.streaming import read_blocks

TEXT = "Les chats parlent aux 10 000 rois. Les journaux rêvent aux 3,5 amisci."
MEASURES = ["Tokens", "Sentences", "Words", "UPOS", "XPOS", "UFeats", "Lemmas", "UAS", "LAS"]


@pytest.fixture(scope="module")
def gold(tmp_path_factory):
    return write_lines(tmp_path_factory.mktemp("ud") / "train.conllu", treebank(60))


@pytest.fixture(scope="module")
def path(gold):
    shardtag.train("ud", gold, gold.with_name("model"), epochs=3)
    return gold.with_name("model")


@pytest.fixture(scope="module")
def pipeline(path):
    return shardtag.load(path)


def predicted(pipeline, text):
    """What `predict` writes for a file, and the blocks in which it reads that."""
    stored = pipeline._stored
    blocks = list(read_blocks(stored, [Source("text", lambda: io.BufferedReader(io.BytesIO(text.encode())))], False))
    return b"".join(stored.apply(*block, gold=False)[0].data for block in blocks).decode(), blocks


def rebuilt(conllu):
    def unescaped(value):
        marks = {"s": " ", "t": "\t", "r": "\r", "n": "\n", "p": "|", "\\": "\\"}
        return re.sub(r"\\(u....|.)", lambda match: marks.get(match[1]) or chr(int(match[1][1:], 16)), value)

    text, covered = "", 0
    for row in (line.split("\t") for line in conllu.split("\n") if line[:1].isdigit()):
        first, _, last = row[0].partition("-")
        if last or int(first) > covered:
            misc = {key: unescaped(value) for key, _, value in (item.partition("=") for item in row[9].split("|"))}
            after = "" if misc.get("SpaceAfter") == "No" else misc.get("SpacesAfter", " ")
            text += misc.get("SpacesBefore", "") + misc.get("SpacesInToken", row[1]) + after
        covered = int(last) if last else covered * (int(first) < covered)
    return text


def validate(conllu, tmp_path):
    (path := tmp_path / "output.conllu").write_text(conllu, "utf-8", newline="")
    command = [sys.executable, "-c", "import sys, udtools.cli; sys.exit(udtools.cli.main())", "--lang=ud", "--level=2"]
    result = subprocess.run([*command, path], capture_output=True, text=True)
    assert "PASSED" in result.stderr + result.stdout, result.stderr


def official_scores(gold, system):
    scores = udeval.evaluate(*(udeval.load_conllu_file(str(path)) for path in (gold, system)))
    return {name.lower(): pytest.approx(100 * scores[name].f1) for name in MEASURES}


def test_text_becomes_sentences_tokens_words_and_trees(pipeline):
    first, second = pipeline.annotate(TEXT).sentences
    assert [word.text for word in first] == ["Les", "chats", "parlent", "à", "les", "10 000", "rois", "."]
    assert first[1] == shardtag.Word("chats", "NOUN", 4, 9, 3, "nsubj", None, "chat", None, "Number=Plur")
    assert [(word.lemma, TEXT[word.start : word.end]) for word in first[3:5]] == [("à", "aux"), ("le", "aux")]
    assert [(word.lemma, word.head) for word in second[1:3]] == [("journal", 3), ("rêver", 0)]
    assert [TEXT[word.start : word.end] for word in second[-3:]] == ["amis", "ci", "."]
    assert [token.head for token in pipeline.predict(TEXT)][7:11] == [3, 10, 11, 0]


@pytest.mark.parametrize(
    "text",
    [
        TEXT,
        "\n \n  Les  chats\tparlent\u00a0aux 10\n000 rois.\r\n\r\n\r\nLes a|b\\ #😀\u2028amis\rrêvent. \n\n\n",
        "_ # 1-2\n\n\x0c=\u3000",
    ],
)
def test_the_output_is_valid_and_gives_back_its_input(text, pipeline, tmp_path):
    for output in (predicted(pipeline, text)[0], pipeline.annotate(text).to_conllu()):
        assert rebuilt(output) == text
    validate(predicted(pipeline, text)[0], tmp_path)


def test_records_and_one_feature_are_written_validly(path, gold, tmp_path):
    records = [{"text": TEXT}, {"tokens": ["Les", "rois"]}, {"text": ""}, {"text": "Les amis rêvent aux"}] * 2
    output = succeed("predict", path, "--output", "conllu", stdin="\n".join(map(json.dumps, records))).stdout
    assert rebuilt(output) == f"{TEXT}Les roisLes amis rêvent aux" * 2
    shardtag.train("label", gold, tmp_path / "moods", label_column="feats:Mood", epochs=2)
    right = "\n".join(treebank(2, seed=5)).replace("sent_id = ", "sent_id = mood") + "\n"
    wrong = right.replace("Mood=Ind|", "").replace("NUM\t_\t_", "NUM\t_\tMood=Ind")
    assert succeed("predict", tmp_path / "moods", stdin=wrong).stdout == right
    validate(output + right, tmp_path)


def test_a_new_model_has_a_beam_threshold_and_an_older_one_has_none(path):
    older = Path(__file__).parents[1] / "stored" / "952ec3a" / "ud.model"
    assert [shardtag.load(each)._stored.labels.beam_threshold for each in (path, older)] == [1.0, None]


def test_only_a_blank_line_ends_a_paragraph(path):
    output = succeed("predict", path, stdin="Les chats parlent\naux 3,5 rois. Les amis\n\nrêvent\n").stdout
    comments = [line[2:] for line in output.splitlines() if line.startswith("#")]
    assert comments[:5] == [
        "newpar",
        "sent_id = 1:1",
        "text = Les chats parlent aux 3,5 rois.",
        "sent_id = 2:15",
        "text = Les amis",
    ]
    assert comments[5:] == ["newpar", "sent_id = 4:1", "text = rêvent"]


@pytest.mark.parametrize("between", [" ", "\n"])
def test_a_long_paragraph_streams_to_the_same_output(between, pipeline, monkeypatch):
    text = between.join([TEXT] * 60) + "\n\n" + TEXT
    whole, _ = predicted(pipeline, text)
    monkeypatch.setattr(prose, "WINDOW", 500)
    output, blocks = predicted(pipeline, text)
    assert output == whole
    assert max(len(block.text) for block, _ in blocks) <= 501


def test_given_words_stay_and_the_enhanced_graph_goes(path, tmp_path):
    rows = ["# sent_id = a", "1\tLes chats\t_\t_\tD\t_\t_\t_\t2:det\tA=b", "1.1\tx\t_\t_\t_\t_\t_\t_\t2:dep\t_"]
    (given := tmp_path / "given").write_bytes(
        "\r\n".join([*rows, "2\taux\t_\t_\t_\t_\t_\t_\t0:root\t_", "", ""]).encode()
    )
    comment, first, second, blank = succeed("predict", path, given).stdout.splitlines()
    assert (comment, blank) == ("# sent_id = a", "")
    assert [first.split("\t")[column] for column in (1, 4, 8, 9)] == ["Les chats", "D", "_", "A=b"]
    assert second.split("\t")[1] == "aux"
    assert "root" in (first.split("\t")[7], second.split("\t")[7])


def test_the_scores_are_the_official_scorers(slow, data, tmp_path):
    sentences = (data / "ud-fr-sequoia-2.5" / "fr_sequoia-ud-dev.conllu").read_text("utf-8").split("\n\n")[:-1]
    learnt, gold = (
        write_lines(tmp_path / n, [f"{s}\n" for s in part])
        for n, part in {"a": sentences[:40], "b": sentences[40:]}.items()
    )
    pipeline = shardtag.train("ud", learnt, epochs=1)
    text = " ".join(re.findall(r"(?m)^# text = (.*)", gold.read_text("utf-8")))
    (output := tmp_path / "output.conllu").write_text(predicted(pipeline, text)[0], "utf-8")
    expected = official_scores(gold, output)
    assert shardtag.evaluate(pipeline, gold) == shardtag.evaluate("ud", gold, predicted=output) == expected
    assert shardtag.evaluate(pipeline, gold)["words"] < 99
    validate(output.read_text("utf-8"), tmp_path)


@pytest.mark.usefixtures("slow")
@pytest.mark.parametrize("blank", [(2, 5), (6, 7), (2, 6, 7)])
def test_a_column_that_the_treebank_lacks_is_left_out(blank, gold, tmp_path):
    rows = (line.split("\t") for line in gold.read_text("utf-8").splitlines())
    lines = ["\t".join("_" if column in blank else cell for column, cell in enumerate(row)) for row in rows]
    pipeline = shardtag.train("ud", write_lines(tmp_path / "train", lines), epochs=2)
    row = pipeline.annotate(TEXT).to_conllu().splitlines()[4].split("\t")
    assert [column for column in range(8) if row[column] == "_"] == sorted({4, *blank})


def test_a_treebank_without_its_text_is_typed_without_spaces_in_chinese(slow, tmp_path):
    words = [("我们", 2), ("喜欢", 0), ("新书", 2), ("。", 2)]
    tree = "".join(f"{n}\t{word}\t_\tX\t_\t_\t{head}\tdep\t_\t_\n" for n, (word, head) in enumerate(words, 1))
    pipeline = shardtag.train("ud", write_lines(tmp_path / "train", [tree] * 30), epochs=1)
    found = pipeline.annotate("我们喜欢新书。我们喜欢新书。").sentences
    assert [[(word.text, word.head) for word in sentence] for sentence in found] == [words] * 2


def test_records_keep_their_fields_and_get_sentences(path):
    records = json.dumps({"id": 1, "body": TEXT}) + '\n{"id": 2, "body": null}\n'
    first, second = read_json_lines(
        succeed("predict", path, "--text-field", "body", "--probabilities", stdin=records).stdout
    )
    assert [(each["start"], each["end"]) for each in first["sentences"]] == [(0, 34), (35, len(TEXT))]
    assert first["sentences"][0]["words"][1]["lemma"] == "chat"
    assert 0.5 < first["sentences"][0]["words"][1]["probability"] <= 1
    assert second == {"id": 2, "body": None, "sentences": []}


def test_another_runner_gives_the_same_model_and_output(slow, gold, path, tmp_path):
    succeed("train", "ud", gold, "--epochs", 3, "-o", tmp_path / "model", "-r", "inline")
    assert (tmp_path / "model").read_bytes() == path.read_bytes()
    text = write_lines(tmp_path / "text", [" ".join([TEXT] * 2500)])
    assert succeed("predict", path, text, "-r", "local").stdout == succeed("predict", path, text).stdout
    assert succeed("eval", path, gold, "-r", "inline").stdout == succeed("eval", path, gold).stdout


def test_every_component_explains_itself(pipeline):
    labels = {(decision["at"], decision["label"]) for decision in pipeline.explain(TEXT)}
    assert labels >= {
        ("10", "begins"),
        (".", "ends the sentence"),
        ("chats", "NOUN Number=Plur"),
        ("chats", "…s> lower"),
    }
    assert ("aux", "aux>à les") in labels
    assert "shift" in {label for _, label in labels}


def test_check_report_comparison_and_going_on(slow, gold, path, pipeline, tmp_path):
    assert json.loads(succeed("check", "ud", gold, "--json").stdout)["tags"]["VERB"] == 60
    succeed("report", path, gold, "-o", tmp_path / "page.html")
    assert "NUM" in (tmp_path / "page.html").read_text()
    more = write_lines(tmp_path / "more", [each.replace("ami\t", "Ami\t").replace("NUM", "X") for each in treebank(20)])
    newer = shardtag.train("ud", more, init=pipeline, epochs=1)
    assert shardtag.evaluate(newer, more, against=pipeline)["against"]["upos"]["low"] > 0
    assert pickle.loads(pickle.dumps(pipeline)).annotate(TEXT) == pickle.loads(pickle.dumps(pipeline.annotate(TEXT)))


def test_what_ud_cannot_do_is_named(gold, path, pipeline, tmp_path):
    assert "--nbest is not for a ud model" in fail("predict", path, "--nbest", 2, stdin="a")
    with pytest.raises(ShardtagError, match="`known` is not for a ud model"):
        pipeline.annotate(TEXT, known=[(0, 3)])
    with pytest.raises(ShardtagError, match="text:1: expected 10 tab-separated"):
        shardtag.train("ud", write_lines(tmp_path / "text", [TEXT]))
    with pytest.raises(ShardtagError, match=r"template:1: expected one of \[tokenizer\]"):
        shardtag.train("ud", gold, template=write_lines(tmp_path / "template", ["U0:%x[0,0]"]))
    with pytest.raises(ShardtagError, match="1 sentences have no HEAD"):
        shardtag.train("ud", write_lines(tmp_path / "mixed", [*treebank(2), "1\ta\ta\tX\t_\t_\t_\t_\t_\t_\n"]))
    assert pipeline.annotate("").sentences == pipeline.annotate(" \n").sentences == []
