"""Several annotators' copies of a text become one, whatever their format."""

import json
import logging
import re
from pathlib import Path

import msgpack
import numpy as np
import pytest

import shardtag
from shardtag.corpus.io.sources import find_sources
from shardtag.corpus.labels.partial import knowledge_of
from shardtag.corpus.readers.annotators import with_annotators_merged
from shardtag.evaluation.located import LocatedCorpus
from shardtag.jobs.worker.manifest import manifest_record, manifest_source
from shardtag.storage.files import Files
from shardtag.tasks.examples import read_examples
from shardtag.tasks.registry import choose_options, training_task

TEXT = "Ann saw Rome"
RIGHT, WRONG, NONE = "PER _ LOC", "PER _ ORG", "_ _ _"
NER = training_task(choose_options("ner"))


def spans(labels, text=TEXT):
    words = zip(re.finditer(r"\S+", text), labels.split(), strict=True)
    return [(*word.span(), label) for word, label in words if label != "_"]


def brat(path, labels, text=TEXT):
    path.with_suffix(".txt").write_text(text)
    lines = (f"T{a}\t{label} {a} {b}\t{text[a:b]}\n" for a, b, label in spans(labels, text))
    path.with_suffix(".ann").write_text("".join(lines))


def webanno(path, labels, text=TEXT, layer="NamedEntity|value"):
    """As INCEpTION does, it declares no layer that is empty."""
    words = enumerate(zip(re.finditer(r"\S+", text), labels.split(), strict=True), 1)
    is_empty = labels == NONE
    rows = (f"1-{n}\t{word.start()}-{word.end()}\t{word[0]}\t{'' if is_empty else tag}\n" for n, (word, tag) in words)
    header = "#FORMAT=WebAnno TSV 3.3\n" + ("" if is_empty else f"#T_SP=type.{layer}\n")
    path.with_suffix(".tsv").write_text(f"{header}\n\n#Text={text}\n{''.join(rows)}")


def jsonl(path, labels, text=TEXT):
    path.with_suffix(".jsonl").write_text(json.dumps({"text": text, "spans": spans(labels, text)}))


def saved(folder, write, files, **more):
    for name, labels in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        write(folder / name, labels, **more)
    return find_sources(Files(), [str(folder)])


def tags(sources, task=NER):
    """Return each example's labels, with "?" for an unknown one. The files travel as to a cluster."""
    merged = with_annotators_merged(sources, task.schema)
    sent = (msgpack.unpackb(msgpack.packb(manifest_record(0, each, each.name)[1])) for each in merged)
    examples, _ = read_examples(task, [manifest_source(entry, Files()) for entry in sent])
    unknown = iter(knowledge_of(examples))
    return [" ".join("?" if next(unknown) else tag for tag in each) for each in examples.layers["tag"].column(0)]


@pytest.mark.parametrize("write", [brat, webanno, jsonl])
@pytest.mark.parametrize(
    ("files", "learnt", "origin"),
    [
        ({"ana/1": RIGHT, "ben/1": RIGHT}, "B-PER O B-LOC", "ana"),
        ({"ana/1": WRONG, "ben/1": RIGHT}, "B-PER O ?", "ana"),
        ({"ana/1": WRONG, "ben/1": RIGHT, "cy/1": RIGHT}, "B-PER O B-LOC", "ben"),
        ({"1/ana": WRONG, "1/ben": RIGHT, "1/cy": RIGHT}, "B-PER O B-LOC", "1"),
        ({"ana/1": NONE, "ben/1": RIGHT}, "B-PER O B-LOC", "ben"),
        ({"ana/1": WRONG, "ben/1": WRONG, "curation/1": RIGHT}, "B-PER O B-LOC", "curation"),
    ],
)
def test_copies_are_merged_and_placed_at_the_nearest_annotation(write, files, learnt, origin, tmp_path):
    sources = saved(tmp_path, write, files)
    assert tags(sources) == [learnt]
    file, line = LocatedCorpus(NER, with_annotators_merged(sources, NER.schema)).place(0, 2)
    assert (Path(file).parent.name, line) == (origin, 8 if write is webanno else 1)


def test_a_record_that_is_the_ground_truth_outranks_a_folders_name(tmp_path):
    saved(tmp_path, jsonl, {"gold/ana": WRONG})
    (tmp_path / "gold/ben.jsonl").write_text(json.dumps({"text": TEXT, "spans": spans(RIGHT), "ground_truth": True}))
    assert tags(saved(tmp_path, jsonl, {})) == ["B-PER O B-LOC"]


def test_a_text_that_one_corpus_has_twice_stays_two(tmp_path):
    saved(tmp_path, brat, {"1": RIGHT}, text="Bo saw Oslo")
    assert len(tags(saved(tmp_path, brat, {"2": RIGHT, "3": RIGHT}))) == 3


def test_a_whole_project_of_inception(tmp_path, caplog):
    caplog.set_level(logging.INFO)
    saved(tmp_path, jsonl, {"source/1": WRONG})
    (tmp_path / "exportedproject.json").write_text("{}")
    saved(tmp_path, webanno, {"annotation/1/ana": WRONG, "curation/1/CURATION_USER": NONE})
    saved(tmp_path, webanno, {"annotation/2/INITIAL_CAS": WRONG, "annotation/2/ana": RIGHT}, text="Bo saw Oslo")
    sources = saved(tmp_path, webanno, {"annotation/3/INITIAL_CAS": WRONG}, text="Cy saw Pisa")
    assert tags(sources) == ["B-PER O B-LOC", "O O O"]
    assert caplog.messages == ["merged the annotations of 1 text"]


def test_other_tasks_merge_whole_sentences(tmp_path, caplog):
    caplog.set_level(logging.INFO)
    saved(tmp_path, webanno, {"1/ana": "N N N", "1/ben": "N V N", "1/cy": "N V N"}, layer="POS|PosValue")
    sources = saved(tmp_path, webanno, {"2/ana": "N V", "2/ben": "N N"}, text="Bo left", layer="POS|PosValue")
    assert tags(sources, training_task(choose_options("label"))) == ["N V N"]
    assert caplog.messages == ["merged the annotations of 2 texts; left out 1 disputed sentence"]


def test_an_o_beside_a_dispute_may_hide_a_type_that_the_corpus_never_marks(tmp_path):
    examples, stats = read_examples(NER, saved(tmp_path, brat, {"ana/1": WRONG, "ben/1": RIGHT}))
    earlier = NER.collect_labels(read_examples(NER, saved(tmp_path / "old", brat, {"1": "PER ACT _"}))[1])
    scheme = training_task(NER.options, NER.collect_labels(stats, earlier)).components[-1].scheme
    _, outside, disputed = scheme.encode(examples, whole_spans=True).tolist()
    allowed = np.array(scheme.segment_labels.names)[scheme.allowed(outside)]
    assert {name[2:].lstrip("-=") for name in allowed} == {"O", "ACT"}
    assert all(scheme.allowed(disputed)[scheme.segment_labels.having("S")])


def test_brat_takes_the_offsets_that_are_named(tmp_path):
    (tmp_path / "a.txt").write_text("🙂我们在北京住")
    (tmp_path / "a.ann").write_text("T1\tLOC 5 7\n")
    for offsets, name in (("utf-16", "北京"), ("code-points", "京住")):
        examples, _ = read_examples(NER, find_sources(Files(), [str(tmp_path)], offsets=offsets))
        tokens = zip(examples.words.column(0)[0], examples.layers["tag"].column(0)[0], strict=True)
        assert "".join(word for word, tag in tokens if tag != "O") == name
    (tmp_path / "a.ann").write_text("T1\tLOC 4 6\t北京\n")
    with pytest.raises(shardtag.ShardtagError, match=r"a\.ann:1: the text has '在北' .* under `offsets='utf-16'`"):
        read_examples(NER, find_sources(Files(), [str(tmp_path)], offsets="utf-16"))


def test_eval_says_why_it_has_nothing_to_score(tmp_path):
    model = shardtag.train("ner", [{"text": TEXT, "spans": spans(RIGHT)}], epochs=1, cores=1)
    saved(tmp_path, brat, {"1": NONE})
    with pytest.raises(shardtag.ShardtagError, match=r"1\.txt: its \.ann file is empty or missing"):
        shardtag.evaluate(model, tmp_path)
