"""`predict --select` and `Model.select`."""

import json
import random
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from helpers import as_columns, as_conllu, entity_sentences, fail, succeed, treebank, write_lines

import shardtag
from shardtag.cli.arguments import run_command
from shardtag.components.settings import Settings
from shardtag.corpus.batch import WORD, Batch, Origin
from shardtag.corpus.io import sources
from shardtag.corpus.io.sources import Block, find_sources
from shardtag.corpus.readers.text import TextReader
from shardtag.jobs.runners.base import RunnerConfig
from shardtag.jobs.runners.registry import make_runner
from shardtag.storage.files import Files
from shardtag.tasks.selection import shortlist
from shardtag.tasks.selection.survey import survey
from shardtag.text.cells import Cells

TEXTS = ["Ann met Bob Day .", "Zed likes Quux Bay .", "Paris left Rome today .", "owls see cats"]
SENTENCES = [[(word, "O") for word in text.split()] for text in TEXTS]


def random_lines(count):
    rng = random.Random(0)
    words = ["".join(rng.choices("abcdefgh", k=4)) for _ in range(300)]
    return [" ".join(rng.choice([word, word.title()]) for word in rng.sample(words, 6)) for _ in range(count)]


def choice(lines, wanted):
    """What is chosen for a model that doubts the words with a capital, and all that are not made of letters."""
    block = Block("lines", 1, "".join(f"{line}\n" for line in lines))
    batch = Batch(lines, {WORD: Cells.of_text(lines, words=True)}, origin=Origin(block, "text"))
    probabilities = [1 if word.isalpha() and word.islower() else 0.5 for word in " ".join(lines).split()]
    best = shortlist.Shortlist(wanted)
    best.add(survey([(batch, np.array(probabilities))], block, TextReader()))
    return [each.record.lines[0] for each in best.chosen()]


def predicted(model, path, cores=1, text_field=None, **settings):
    stored = replace(model._stored, settings=Settings(**settings))
    inputs = find_sources(Files(), [str(path)], text_field=text_field)
    return b"".join(make_runner(RunnerConfig(cores=cores)).predict(stored, inputs)).decode()


@pytest.fixture(scope="module")
def recogniser():
    return shardtag.train("ner", entity_sentences(40), epochs=2, cores=1)


def test_doubt_counts_and_length_does_not():
    long = " ".join(random_lines(30)).lower() + " Ann Bob Cy"
    assert choice(["all is sure", long, "we met Dee and Eve"], 3) == ["we met Dee and Eve", long, "all is sure"]


def test_a_word_that_is_asked_about_loses_worth():
    lines = ["Ann Bob Cy sat down", "so Cy and Bob saw Ann", "only Dee or Eve knows it"]
    assert choice(lines, 2) == [lines[0], lines[2]]


def test_junk_is_left_out():
    junk = ["", "  ", "--- *** ---", "12 34 56", "https://example.org/A?b=C", "QUJDRDEyMzQ1Ng== 0xFF"]
    assert choice([*junk, "all is sure"], 5) == ["all is sure"]


def test_near_copies_count_as_one_however_many_they_are(monkeypatch):
    monkeypatch.setattr(shortlist, "FEWEST_CANDIDATES", 4)
    template = "Order {} Of The Big Shop Was Sent To Our Dear Client {} By Air Mail On Monday As You Had Asked"
    copies = [template.format(number, line[:4]) for number, line in enumerate(random_lines(100))]
    chosen = choice([*copies, "we met Dee", "WE MET DEE", "all is sure"], 4)
    assert [line.split()[0] for line in chosen] == ["Order", "WE", "all"]


def test_cores_and_blocks_change_nothing(recogniser, tmp_path, monkeypatch):
    monkeypatch.setattr(shortlist, "FEWEST_CANDIDATES", 4)
    path = write_lines(tmp_path / "raw.txt", random_lines(200))
    whole = predicted(recogniser, path, select=5)
    monkeypatch.setattr(sources, "READ_SIZE", 500)
    assert predicted(recogniser, path, cores=2, select=5) == whole
    assert len({*whole.splitlines()} & {*predicted(recogniser, path).splitlines()}) == 5


def test_a_job_and_python_select_the_same(recogniser, tmp_path):
    recogniser.save(model := tmp_path / "model")
    lines = random_lines(30)
    records = [json.dumps({"id": number, "body": line}) for number, line in enumerate(lines)]
    path = write_lines(tmp_path / "raw.jsonl", [*records, "{broken"])
    result = succeed("predict", model, path, "--select", 3, "--text-field", "body", "--max-bad", 1, "-r", "inline")
    chosen = recogniser.select(iter(lines), 3)
    assert [json.loads(line)["id"] for line in result.stdout.splitlines()] == list(chosen)
    assert list(chosen.values()) == [recogniser.annotate(lines[position]) for position in chosen]
    assert "skipped 1 bad record" in result.stderr
    assert "--select writes one file" in fail("predict", model, path, "--select", 3, "-o", f"{tmp_path}/parts/")


def test_a_record_that_cannot_be_written_gives_its_place_to_the_next(recogniser, tmp_path):
    records = [{"text": text} for text in TEXTS]
    path = write_lines(tmp_path / "raw.jsonl", list(map(json.dumps, records)))
    best, *others = predicted(recogniser, path, select=3).splitlines()
    records[TEXTS.index(json.loads(best)["text"])]["entities"] = []
    write_lines(path, list(map(json.dumps, records)))
    assert predicted(recogniser, path, select=2, max_bad=1).splitlines() == others


@pytest.mark.parametrize("name", ["raw.csv", "raw.parquet"])
def test_a_selection_of_no_records_has_the_columns(model, tmp_path, name):
    write_lines(tmp_path / "raw.csv", ["id,body", "1,12 34"])
    pq.write_table(pa.table({"id": pa.array([1], pa.int8()), "body": ["12 34"]}), tmp_path / "raw.parquet")
    for out, *flags in ["all.parquet"], ["none.parquet", "--select", 1], ["none.csv", "--select", 1]:
        arguments = ["predict", model, tmp_path / name, "--text-field", "body", "-o", tmp_path / out, *flags]
        run_command(list(map(str, arguments)))
    assert pq.read_table(tmp_path / "none.parquet") == pq.read_table(tmp_path / "all.parquet").slice(0, 0)
    assert (tmp_path / "none.csv").read_text() == "id,body,tokens\n"


def test_a_selection_of_no_sentences_has_the_header(labeller, tmp_path):
    path = write_lines(tmp_path / "raw.csv", ["sentence,word,tag", "1,12,O", "1,34,O", "2,56,O"])
    assert predicted(labeller, path, select=1) == "sentence,word,tag\n"


INPUTS = {
    "raw.txt": ["", *TEXTS, ""],
    "raw.conll": as_columns(SENTENCES),
    "raw.conllu": as_conllu([[(word, "X", 0, "root") for word, _ in each] for each in SENTENCES]),
    "raw.jsonl": [json.dumps({"tokens": text.split()} if "Z" in text else {"text": text}) for text in TEXTS],
    "raw.csv": ["sentence,word,tag", *(f"{n},{word},O" for n, text in enumerate(TEXTS) for word in text.split())],
}


@pytest.mark.parametrize("name", INPUTS)
def test_records_come_back_as_predict_writes_them(labeller, tmp_path, name):
    path = write_lines(tmp_path / name, INPUTS[name])
    ending = "\n\n" if ".conll" in name else "\n"
    ours, everything = (predicted(labeller, path, select=count).split(ending) for count in (9, None))
    assert sorted(filter(None, ours)) == sorted(filter(None, everything))
    assert name != "raw.csv" or ours[0] == everything[0]


def test_a_paragraph_keeps_its_place(tmp_path, slow):
    model = shardtag.train("ud", write_lines(tmp_path / "train.conllu", treebank(12)), epochs=1, cores=1)
    path = write_lines(tmp_path / "raw.txt", ["", "Les chats parlent", "aux rois.", "", "", "  Un ami rêve.", ""])
    ours, everything = (predicted(model, path, select=count).split("\n\n") for count in (2, None))
    assert sorted(ours) == sorted(everything)


def test_ready_made_features(tmp_path):
    known = ["A\tw=a", "B\tw=b", ""]
    path = write_lines(tmp_path / "raw.crfsuite", [*known, "A\tw=c", "A\tw=d", "A\tw=e"])
    model = shardtag.train("label", path, format="crfsuite", epochs=2, cores=1)
    assert list(model.select([[], [{"w=c": 1}]], 2)) == [1]
    assert sorted(predicted(model, path, select=2).split("\n\n")) == sorted(predicted(model, path).split("\n\n"))


def test_a_parquet_row_keeps_its_types(segmenter, tmp_path, slow):
    pa, parquet = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    segmenter.save(model := tmp_path / "model")
    table = pa.table({"id": pa.array([0, 1, 2, 3], pa.int8()), "body": ["", "我看书", None, "大家喜欢大学"]})
    parquet.write_table(table, path := tmp_path / "raw.parquet")
    succeed("predict", model, path, "--text-field", "body", "--select", 2, "-o", out := tmp_path / "out.parquet")
    assert parquet.read_table(out).sort_by("id").select(["id", "body"]) == table.take([1, 3])
