import json

import numpy as np
import pytest
from helpers import dict_of, entity_sentences, fail, items, succeed, table_of, tree_sentences, write_lines
from problems import Problem, all_labels

import shardtag
from shardtag.components.options import TRIGGERS
from shardtag.features.weights.store import UNIT, Store
from shardtag.learning.learner import Learner
from shardtag.text.cells import Cells


@pytest.mark.parametrize("trigger", ["mistake", "cost"])
@pytest.mark.parametrize("seed", range(12))
def test_the_update_is_towards_the_best_allowed_output(seed, trigger):
    problem = Problem(seed, all_labels("xy", "p"), sentences=1, longest=5)
    tagger, twin, (sentence,), (gold,) = problem.tagger, problem.twin, problem.sentences, problem.random_gold()
    weights = problem.random_weights(density=1)
    sets = [tagger.size if place == 0 or problem.rng.random() < 0.4 else label for place, label in enumerate(gold)]

    def cost(path):
        return sum(known not in (tagger.size, label) for known, label in zip(sets, path, strict=True))

    def score(path):
        return twin.score(weights, sentence, path)

    paths = twin.paths(len(gold))
    allowed = max((path for path in paths if not cost(path)), key=score)
    rival = max(paths, key=lambda path: score(path) + UNIT * cost(path) * (trigger == "cost"))
    store = Store(table_of(weights), tagger.size)
    learner = Learner(store, TRIGGERS[trigger], True, 1.0)
    features = tagger.features(Cells.of_text(problem.texts))
    learner.learn([tagger.search(tagger.chain(store), features, np.array(sets, np.uint16))], np.zeros(1, np.uint64))
    change = dict_of(learner.take_changes(False), "change")
    for entry in weights:
        wanted = twin.score({entry: UNIT}, sentence, allowed) - twin.score({entry: UNIT}, sentence, rival)
        assert change.get(entry, 0) == wanted * (cost(rival) > 0)


@pytest.mark.parametrize("task", ["seg", "segtag"])
def test_a_segmenter_is_corrected_by_words_and_boundaries(task, train, corpus):
    old = shardtag.load(train(task, corpus, epochs=8))
    marks = [
        {"text": "我们喜欢好书家。", "known": [(4, 7, "nz")]},
        {"text": "他看 计算机。", "known": [{"start": 5, "end": 5}]},
        {"text": "他也开新家", "known": [(3, 5)]},
        {"text": "nothing", "known": []},
    ]
    new = shardtag.train(task, None, partial=marks * 5, init=old, epochs=8)
    assert "好书家" not in old.cut("我们喜欢好书家。")
    assert new.cut("我们喜欢好书家。") == ["我们", "喜欢", "好书家", "。"]
    assert "计算机" in old.cut("他看计算机。")
    assert "计算机" not in new.cut("他看计算机。")
    assert "新家" in new.cut("他也开新家")
    assert {label[2:] for label in new.info()["labels"]} - {label[2:] for label in old.info()["labels"]} <= {"nz"}
    if task == "segtag":
        assert items(new.predict("我们喜欢好书家。")) == "我们/r 喜欢/v 好书家/nz 。/w"


MARKS = {
    "label": [{"text": "Ann met zork inc .", "known": [(8, 12, "B-ORG"), (13, 16, "I-ORG")]}],
    "ner": [
        {"text": "Ann met zork inc.", "known": [(8, 16, "ORG")]},
        {"text": "Bob Day left Rome", "known": [(13, 17)]},
    ],
}


@pytest.mark.parametrize("task", MARKS)
def test_unmarked_entities_are_not_unlearnt_on_any_runner(slow, task, tmp_path):
    corpus = write_lines(tmp_path / "corpus", (json.dumps({"tokens": each}) for each in entity_sentences(30, noise=0)))
    marks = write_lines(tmp_path / "marks", map(json.dumps, MARKS[task] * 200))
    for runner in ("threads", "inline"):
        succeed("train", task, corpus, "--partial", marks, "-o", tmp_path / runner, "-r", runner, "--epochs", 5)
    assert (tmp_path / "threads").read_bytes() == (tmp_path / "inline").read_bytes()
    succeed("train", task, corpus, "-o", tmp_path / "old", "--epochs", 5)
    succeed("train", task, "--partial", marks, "--init", tmp_path / "old", "-o", tmp_path / "warm", "--epochs", 5)
    for name in ("threads", "warm"):
        entities = shardtag.load(tmp_path / name).annotate("Ann met zork inc .").entities
        assert [(entity.text, entity.label) for entity in entities][:2] == [("Ann", "PER"), ("zork inc", "ORG")]


@pytest.mark.parametrize(
    ("task", "record", "message"),
    [
        *(
            (task, {"text": "ab cd", "known": [(0, 2, "X"), (1, 2, "X")]}, "0:2 and 1:2 overlap")
            for task in ("seg", "label", "ner")
        ),
        *((task, {"text": "ab cd", "known": [(3, 9, "X")]}, "3:9 lies outside") for task in ("segtag", "label", "ner")),
        ("seg", {"text": "abcd", "known": [(0, 3), (1, 1)]}, "0:3 and 1:1 overlap"),
        ("seg", {"text": "ab cd", "known": [(0, 5)]}, "holds whitespace"),
        ("seg", {"text": "e\u0301a", "known": [(0, 1)]}, "accent"),
        ("label", {"text": "ab cd", "known": [(0, 5, "X")]}, "not one token"),
        ("label", {"text": "ab cd", "known": [(0, 2)]}, "has no tag"),
        ("label", {"text": "ab cd", "tokens": ["ab", "ef"], "known": [(0, 2, "O")]}, "'ef' is not in the text"),
        ("ner", {"text": "ab cd", "known": [(0, 2, "B-ORG")]}, "a type such as 'ORG'"),
        ("ner", {"text": "ab cd", "entities": [(0, 2, "X")]}, 'its "known" slices'),
    ],
)
def test_bad_marks_are_named_by_file_and_line(task, record, message, tmp_path):
    marks = write_lines(tmp_path / "marks", [json.dumps({"text": "a", "known": []}), "", json.dumps(record)])
    with pytest.raises(shardtag.ShardtagError, match=f"marks:3: .*{message}"):
        shardtag.train(task, entity_sentences(9), partial=marks)


@pytest.mark.parametrize("tag", ["S-PER", "PER"])
def test_a_mark_cannot_change_the_scheme(tag, labeller):
    marks = [{"text": "Ann left", "known": [(0, 3, tag)]}]
    for beside in ({"data": entity_sentences(30)}, {"data": None, "init": labeller}):
        with pytest.raises(shardtag.ShardtagError, match="does not fit the BIO labels"):
            shardtag.train("label", partial=marks, **beside)


def test_marks_may_be_corrected_output_and_count_offsets_in_their_text():
    record = {"text": "Ann  met zork", "tokens": ["Ann", "met", "zork"]}
    marks = [{**record, "known": [{"start": 9, "end": 13, "label": "ORG"}]}]
    model = shardtag.train("ner", entity_sentences(30), partial=marks * 9, epochs=4)
    assert model.annotate("Ann met zork").entities[-1][:2] == ("zork", "ORG")


def test_marks_are_never_taken_for_a_full_corpus(tmp_path):
    marks = write_lines(tmp_path / "marks.jsonl", map(json.dumps, MARKS["ner"]))
    assert "its own --partial" in fail("train", "ner", marks, "-o", tmp_path / "model")


def test_correcting_a_model_again_and_again_does_not_wear_it_down(segmenter):
    model = segmenter
    for _ in range(2):
        model = shardtag.train("segtag", None, partial=[{"text": "我", "known": [(0, 1)]}], init=model, epochs=1)
    assert len(model._stored.tables["tagger"]) >= len(segmenter._stored.tables["tagger"])


def test_marks_need_a_full_corpus_or_a_model_exact_search_and_their_tasks(tmp_path):
    marks = write_lines(tmp_path / "marks", map(json.dumps, MARKS["label"]))
    assert "--init" in fail("train", "label", "--partial", marks, "-o", tmp_path / "model")
    assert "no FILE" in fail("train", "label", "-o", tmp_path / "model")
    with pytest.raises(shardtag.ShardtagError, match="exact"):
        shardtag.train("label", entity_sentences(9), partial=marks, beam=2)
    with pytest.raises(shardtag.ShardtagError, match="not for a parse model"):
        shardtag.train("parse", tree_sentences(9), partial=marks)
