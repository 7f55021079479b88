"""Entities down to a probability, the trade that `eval` shows, and `--output redacted`."""

import itertools
import json
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from helpers import as_columns, entity_sentences, load_stored, local_source, succeed, write_lines

import shardtag
from shardtag.components.label_set import Calibration
from shardtag.components.sequence.constraints import FREE
from shardtag.components.sequence.threshold import SpanChooser
from shardtag.components.settings import Settings
from shardtag.corpus.annotations import Entity
from shardtag.corpus.batch import Batch, Division
from shardtag.corpus.entity_labels import entity_labels
from shardtag.corpus.labels.schemes import Scheme
from shardtag.errors import ShardtagError, quoted, without_quotes
from shardtag.jobs.core.output import write_output
from shardtag.jobs.runners.base import RunnerConfig
from shardtag.jobs.runners.registry import make_runner
from shardtag.text.cells import Cells

TEXT = "Ann met Bob Day."
REDACTED = "[PER] met [PER]."
DOUBTFUL = "Zed likes Paris or Vika Bay, and met Lee York. ann left rome."


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    path = tmp_path_factory.mktemp("threshold") / "model"
    shardtag.train("ner", entity_sentences(200), path, dev=entity_sentences(100, seed=1), epochs=3)
    return path


@pytest.fixture(scope="module")
def recogniser(path):
    return shardtag.load(path)


@pytest.fixture
def redact(path, tmp_path):
    def redact(content, name="in.jsonl", text_field=None, live=False, **settings):
        if content is not None:
            (tmp_path / name).write_bytes(content.encode())
        source = replace(local_source(tmp_path / name), text_field=text_field, live=live)
        model = load_stored(path, Settings(output="redacted", **settings))
        with (tmp_path / "out").open("wb") as out:
            pieces = make_runner(RunnerConfig(cores=1)).predict(model, [source])
            write_output(pieces, model, out, "", str(tmp_path))
        return tmp_path / "out" if settings.get("table") == ".parquet" else (tmp_path / "out").read_bytes().decode()

    return redact


def chosen(threshold, rows, shares_token=(), words="abcde"):
    """Each row has a word's best label, that span's probability, and those of a start, of LOC and of PER."""
    scheme = Scheme("BIO", ["O", "B-LOC", "B-PER", "I-PER"])
    labels = scheme.segment_labels
    starts = 2 * np.cumsum([place not in shares_token for place in range(len(rows))])
    division = Division(np.array([1]), starts, starts + 1)
    batch = Batch(["x " * 9], {"word": Cells.of_columns([list(words[: len(rows)])])}, division=division)
    best = np.array([labels.names.index(row[0]) for row in rows], np.uint16)
    marginals = np.array([row[1:] for row in rows], [("segment", float), ("opens", float), ("kinds", float, (2,))])
    answers = SpanChooser(batch, labels, FREE, best, marginals, Calibration(1, 1), False).answers(
        lambda found: batch.with_layers(tag=Cells.of_columns([[scheme.names[each] for each in found]])), threshold
    )
    return " ".join(answers.layers["tag"].column(0)[0]), answers.probabilities


def test_a_probability_that_is_split_among_types_counts_whole():
    rows = [
        ("S-=O", 0.7, 0.3, (0.14, 0.16)),
        ("S-=O", 0.75, 0.05, (0.13, 0.12)),
        ("S--LOC", 0.6, 0.9, (0.7, 0.3)),
        ("S-=O", 0.9, 0.01, (0.1, 0)),
    ]
    assert chosen(0.7, rows)[0] == "O O O O"
    assert chosen(0.6, rows)[0] == chosen(0.4, rows)[0] == "O O B-LOC O"
    assert chosen(0.2, rows) == ("B-PER I-PER B-LOC O", [0.25, 0.25, 0.6, 0.9])
    assert chosen(0.1, rows)[0] == "B-PER I-PER B-LOC B-LOC"


def test_a_name_elsewhere_in_the_text_makes_a_word_doubtful():
    rows = [("S--PER", 0.8, 0.8, (0, 0.8)), ("S-=O", 1, 1e-9, (0, 1e-9))]
    assert chosen(0.13, rows, words="aA")[0] == "B-PER O"
    assert chosen(0.1, rows, words="aA") == ("B-PER B-PER", [0.8, 0.12])


def test_a_token_beside_a_name_is_likelier_and_between_two_more_so():
    sure, doubtful = ("S--PER", 0.9, 0.9, (0, 0.9)), ("S-=O", 0.98, 0.02, (0.02, 0))
    rows = [sure, doubtful, sure, doubtful, doubtful]
    assert chosen(0.1, rows)[0] == "B-PER B-LOC B-PER O O"
    assert chosen(0.05, rows)[0] == "B-PER B-LOC B-PER B-LOC O"


def test_the_words_of_one_token_are_never_in_two_entities():
    doubtful, sure = ("S-=O", 0.7, 0.3, (0.3, 0)), ("S--PER", 0.9, 0.9, (0, 0.9))
    assert chosen(0.2, [doubtful, sure, doubtful, doubtful], shares_token=(1, 3))[0] == "O B-PER B-LOC I-LOC"


def test_an_added_entity_that_shares_a_word_keeps_its_other_words():
    entities = [[Entity("a", "LOC", 0, 1), Entity("b c", "PER", 2, 5)]]
    labels = entity_labels(entities, np.array([0, 4]), np.array([3, 5]), np.array([2], np.uint32), trims=True)
    assert labels.column(0) == [["B-LOC", "B-PER"]]


@pytest.mark.parametrize("task", ["ner", "label"])
def test_a_lower_threshold_covers_more_and_entities_stay_apart(task, recogniser, labeller):
    model, covers = recogniser if task == "ner" else labeller, []
    for threshold in (1, 0.9, 0.5, 0.4, 0.1, 0.001, 1e-6):
        entities = model.annotate(DOUBTFUL, threshold=threshold, probabilities=True).entities
        assert all(each.probability >= threshold and each.text == DOUBTFUL[each.start : each.end] for each in entities)
        assert all(left.end <= right.start for left, right in itertools.pairwise(entities))
        covers.append({at for each in entities for at in range(each.start, each.end) if DOUBTFUL[at] != " "})
    assert all(higher <= lower for higher, lower in itertools.pairwise(covers))
    best = {at for each in model.annotate(DOUBTFUL).entities for at in range(each.start, each.end)}
    assert covers[-1] - best and best - covers[0]
    assert model.predict_batch(["", " "], threshold=0.1) == [[], []]


def test_a_high_threshold_filters_by_the_probabilities_that_are_shown(recogniser):
    entities = recogniser.annotate(DOUBTFUL, probabilities=True).entities
    highest = max(each.probability for each in entities)
    expected = [each for each in entities if each.probability == highest]
    assert recogniser.annotate(DOUBTFUL, threshold=highest, probabilities=True).entities == expected


def test_forced_entities_outlast_any_threshold(path, recogniser, labeller):
    listed = shardtag.load(path, dictionary={"met": "VERB"})
    assert ("met", "VERB", 4, 7, None) in listed.annotate(TEXT, threshold=1).entities
    assert all(each.start for each in recogniser.annotate("Ann met Ann.", known=[(0, 3, "O")], threshold=1e-6).entities)
    assert labeller.predict(TEXT, known=[(4, 7, "B-LOC")], threshold=1)[1].tag == "B-LOC"


def test_the_threshold_is_for_the_added_model(path, tree_parser):
    both = shardtag.load(tree_parser, with_=path)
    assert [each.text for each in both.annotate(TEXT, threshold=0.5).entities] == ["Ann", "Bob Day"]
    assert both.annotate(TEXT, threshold=1).entities == []
    with pytest.raises(ShardtagError, match="is for models that find entities"):
        tree_parser.predict(TEXT, threshold=0.5)


@pytest.mark.parametrize("threshold", [0, 1.5, float("nan"), "0.5", True])
def test_a_threshold_is_a_probability(recogniser, threshold):
    with pytest.raises(ShardtagError, match="is a probability above 0"):
        recogniser.predict(TEXT, threshold=threshold)


def test_the_trade_has_the_scores_that_each_threshold_gives(path, labeller, tmp_path):
    gold = entity_sentences(60, seed=2)
    for model in (labeller, path):
        trade = shardtag.evaluate(model, gold)["thresholds"]
        assert trade["0.9"]["recall"] < trade["0.3"]["recall"]
        for threshold in ("0.9", "0.01"):
            assert trade[threshold].items() <= shardtag.evaluate(model, gold, threshold=float(threshold)).items()
    file = write_lines(tmp_path / "gold.conll", as_columns(gold))
    assert json.loads(succeed("eval", path, file, "--json").stdout)["thresholds"] == trade
    row = trade["0.9"]["labels"]["PER"]
    assert f"{row['precision']:.1f}/{row['recall']:.1f}\n  0.7" in succeed("eval", path, file).stdout


def test_text_keeps_its_lines(redact):
    assert redact(f" {TEXT}\n\n{TEXT}\n", "in.txt") == f" {REDACTED}\n\n{REDACTED}\n"
    assert redact(f"Ann met Bob\nDay.\r\n\r\n{TEXT}", "in.txt", lines="wrapped") == f"{REDACTED}\r\n\r\n{REDACTED}"


def test_a_record_keeps_no_other_spelling_of_its_text(redact):
    records = '{"b\\u006fdy": "Bob Day", "n": 1.50, "body": "\\u0041nn met Bob Day."}\n{"body": "Ann", "body": ""}\n'
    assert redact(records, text_field="body") == f'{{"n": 1.50, "body": "{REDACTED}"}}\n{{"body": ""}}\n'
    assert redact(f'{{"text": "{TEXT}"}}\n\n') == f'{{"text": "{REDACTED}"}}\n'


def test_tables_keep_their_columns_and_no_trace_of_the_text(redact, tmp_path):
    assert redact(f"body,id\n{TEXT},7\n", "in.csv", "body", table=".csv") == f"body,id\r\n{REDACTED},7\r\n"
    table = pa.table({"body": pa.array([TEXT, ""]).dictionary_encode(), "id": pa.array([7, 8], pa.int8())})
    pq.write_table(table, tmp_path / "in.parquet")
    out = redact(None, "in.parquet", "body", table=".parquet")
    assert pq.read_table(out) == table.set_column(0, "body", pa.array([REDACTED, ""]))
    assert b"Bob" not in out.read_bytes()
    assert pq.read_table(redact(TEXT, "in.txt", table=".parquet")).to_pylist() == [{"text": REDACTED}]
    pq.write_table(pa.table({"body": [TEXT.encode()]}), tmp_path / "in.parquet")
    with pytest.raises(ShardtagError, match="must be one column of strings"):
        redact(None, "in.parquet", "body")


@pytest.mark.parametrize(
    ("content", "keywords", "cause"),
    [
        ('{"body": {"name": "Ann"}}', {"text_field": "body"}, "the field 'body' must hold a text"),
        ('{"body": ["Ann", "met"]}', {"text_field": "body"}, "it has tokens"),
        ('{"body": ["Ann\\tmet"]}', {"text_field": "body"}, "it has tokens"),
        ('{"body": ""}\n{"text": "Ann"}', {"text_field": "body"}, "in:2: .* it has no field 'body'"),
        ('{"body": null, "text": "Ann"}', {"text_field": "body"}, "must hold a text"),
        ('{"body": NaN, "text": "Ann"}', {"text_field": "body"}, "must hold a text"),
        ('{"body": "", "BODY": "Ann"}', {"text_field": "body"}, "in another case"),
        ("id,body\n1,we met\nAnn too\n", {"text_field": "body"}, "in:3: .* too few cells"),
        ("body,Ann,Ann\n1,2,3\n", {"text_field": "body"}, "two columns are named"),
        ('{"body": "x", "known": [{"start": "Ann"}]}', {"text_field": "body"}, "a known token is"),
        ('{"text": "x", "known": "Ann"}', {}, "expected a list of known"),
        ('{"text": "x", "known": [[0, 1, "Ann\\t"]]}', {}, "holds a tab"),
        ('{"data": {"Ann": "x"}}', {"text_field": "body"}, "no task has a field"),
        ('{"features": ["Ann"]}', {}, "it has tokens"),
        ('{"body": ""}\n{"Body": "Ann"}', {"text_field": "body"}, "in another case"),
        ('{"Ann": 1}', {"text_field": "body"}, "no record has a field 'body'"),
        ('{"text": "Ann"}', {"text_field": "body", "live": True}, "has no field 'body'"),
        ("Ann,met\n", {"text_field": "body"}, "no header names a column 'body'"),
        ('{"Ann": 1}', {}, "it has no field 'text'"),
        ('{"text": "Ann met", "tokens": ["Ann", "met"]}', {}, "it has tokens"),
        (f'{{"text": "{TEXT}", "entities": [{{"text": "Ann"}}]}}', {}, "'entities' repeats the hidden text"),
        (f'{{"text": "{TEXT}", "Ann": [{{"start": 0, "text": "Ann"}}]}}', {}, "a field with spans repeats"),
        ("1\tAnn" + "\t_" * 8 + "\n\n", {"name": "in.conllu"}, "this file has tokens"),
        (TEXT, {"probabilities": True}, "not redacted"),
        (TEXT, {"select": 1}, "takes no `select`"),
        (TEXT, {"output_field": "ours"}, "takes no `output_field`"),
    ],
)
def test_what_cannot_be_redacted_is_refused_without_a_quote(redact, content, keywords, cause):
    with pytest.raises(ShardtagError, match=cause) as error:
        redact(content, **{"name": "in", **keywords})
    assert "Ann" not in str(error.value)


@pytest.mark.parametrize("name", ["in.jsonl", "in.json", "in.csv", "in.parquet"])
def test_a_skipped_record_is_left_out_whole(redact, tmp_path, name):
    records = [{"id": "Ann", "body": None}, {"id": "7", "body": TEXT}]
    lines = "".join(f"{json.dumps(record)}\n" for record in records)
    content = {"in.jsonl": lines + "Ann\n", "in.json": json.dumps(records), "in.csv": f"id,body\nAnn\n7,{TEXT}\n"}
    pq.write_table(pa.Table.from_pylist(records), tmp_path / "in.parquet")
    out = redact(content.get(name), name, "body", max_bad=2, table=".parquet")
    assert pq.read_table(out).to_pylist() == [{"id": "7", "body": REDACTED}]
    assert b"Ann" not in out.read_bytes()


def test_a_quote_is_left_out_only_on_request():
    message = f"found {quoted('Ann ' + quoted('and') + ' Bob')} here"
    assert str(ShardtagError(message)) == "found Ann and Bob here"
    with pytest.raises(ShardtagError, match=r"^found \.\.\. here \(advice\)$"), without_quotes("advice"):
        raise ShardtagError(message)


def test_a_job_redacts_at_a_threshold_and_skips_without_a_quote(path, tmp_path):
    (file := tmp_path / "in.jsonl").write_text(f'{{"body": "{TEXT}"}}\n{{"body": 5551234}}\n')
    flags = "--text-field", "body", "--output", "redacted", "--threshold", 0.3, "--max-bad", 1, "-r", "inline"
    result = succeed("predict", path, file, *flags)
    assert result.stdout == f'{{"body": "{REDACTED}"}}\n'
    assert "in.jsonl:2: cannot redact this record" in result.stderr and "5551234" not in result.stderr
