"""A model that goes on learning keeps what the new data does not contradict."""

import json
import re

import pytest
from helpers import entity_sentences, treebank, write_lines

import shardtag
from shardtag import ShardtagError

DAYS = {"lunes", "martes", "miércoles", "jueves", "viernes", "sábado", "domingo"}


def dated(sentence):
    return [(word, "B-DAY" if word in DAYS else "O") for word, _ in sentence]


def marks(sentence, task):
    """A record in which the entities are known, and nothing else."""
    known, at = [], 0
    for word, label in sentence:
        if task == "ner" and label.startswith("I-") and known:
            known[-1][1] = at + len(word)
        elif label != "O":
            known.append([at, at + len(word), label[2:] if task == "ner" else label])
        at += len(word) + 1
    return {"text": " ".join(word for word, _ in sentence), "known": known}


@pytest.fixture(scope="module")
def spanish(slow, data):
    """Sentences to train on, to go on with, and to score on."""
    blocks = re.split(r"\n\n+", (data / "conll2002-es" / "train.txt").read_text("utf-8").strip())
    sentences = [[(line.split()[0], line.split()[-1]) for line in block.split("\n")] for block in blocks]
    return sentences[:3000:2], sentences[3000:], sentences[1:3000:2]


@pytest.fixture(scope="module", params=["label", "ner"])
def trained(request, spanish):
    model = shardtag.train(request.param, spanish[0], epochs=8)
    return request.param, model, shardtag.evaluate(model, spanish[2])["f1"]


def test_a_new_type_leaves_the_old_ones_alone(trained, spanish):
    (task, model, before), (_, more, test) = trained, spanish
    with_days = [sentence for sentence in more if any(word in DAYS for word, _ in sentence)]
    after = shardtag.train(task, list(map(dated, with_days[:100])), init=model)
    without_days = [sentence for sentence in test if not any(word in DAYS for word, _ in sentence)]
    before, kept = (shardtag.evaluate(each, without_days)["f1"] for each in (model, after))
    assert kept > before - 1
    assert shardtag.evaluate(after, list(map(dated, with_days[100:])))["labels"]["DAY"]["f1"] > 90


def test_right_marks_alone_keep_the_score(trained, spanish):
    (task, model, before), (_, more, test) = trained, spanish
    after = shardtag.train(task, None, partial=[marks(sentence, task) for sentence in more[:200]], init=model)
    assert shardtag.evaluate(after, test)["f1"] > before - 0.5
    assert shardtag.evaluate(after, more[:200])["recall"] > 95


def test_right_sentences_are_learnt_and_cost_little(trained, spanish):
    (task, model, before), (_, more, test) = trained, spanish
    after = shardtag.train(task, more[:100], init=model)
    assert shardtag.evaluate(after, test)["f1"] > before - 0.5
    assert shardtag.evaluate(after, more[:100])["f1"] > 95


def test_a_new_type_is_learnt_from_spans_in_raw_text(tmp_path):
    model = shardtag.train("ner", entity_sentences(300, noise=0), epochs=4)
    texts = [f"{name} left Rome on Monday." for name in ("Ann", "Bob Day", "Ann Lee")]
    records = [{"text": text, "label": [[len(text) - 7, len(text) - 1, "DAY"]]} for text in texts]
    after = shardtag.train("ner", write_lines(tmp_path / "new.jsonl", map(json.dumps, records)), init=model)
    found = after.annotate("Bob Day left New York on Monday.").entities
    assert [entity[:2] for entity in found] == [("Bob Day", "PER"), ("New York", "LOC"), ("Monday", "DAY")]


def test_the_initial_model_is_kept_if_it_is_the_best_on_the_dev_data(labeller, tmp_path):
    swap = {"B-PER": "B-LOC", "I-PER": "I-LOC", "B-LOC": "B-PER", "I-LOC": "I-PER"}
    wrong = [[(word, swap.get(label, label)) for word, label in each] for each in entity_sentences(200)]
    dev = entity_sentences(100, seed=2)
    assert shardtag.evaluate(shardtag.train("label", wrong, init=labeller, epochs=2), dev)["f1"] < 50
    kept = shardtag.train("label", wrong, init=labeller, dev=dev, epochs=2)
    assert kept._stored.fingerprint() == labeller._stored.fingerprint()


def test_a_treebank_without_the_models_features_is_refused(tmp_path):
    model = shardtag.train("ud", write_lines(tmp_path / "old", treebank(20)), epochs=1)
    bare = [re.sub(r"\t(Mood|Number)=[^\t]*", "\t_", sentence) for sentence in treebank(2, seed=1)]
    with pytest.raises(ShardtagError, match="predicts FEATS, and the data has none"):
        shardtag.train("ud", write_lines(tmp_path / "new", bare), init=model)


@pytest.mark.parametrize("dev_marks", ["old", "new"])
def test_a_type_that_the_dev_data_never_marks_is_unknown_there(dev_marks):
    model = shardtag.train("ner", entity_sentences(300, noise=0), epochs=4)
    old = [[*sentence[:-1], ("on", "O"), ("lunes", "O")] for sentence in entity_sentences(40, seed=1, noise=0)]
    dev = old[20:] if dev_marks == "old" else list(map(dated, old[20:]))
    after = shardtag.train("ner", list(map(dated, old[:20])), init=model, dev=dev)
    found = after.annotate("Ann left Rome on lunes").entities
    assert [entity.label for entity in found] == ["PER", "LOC", "DAY"]
    assert after.info()["calibration"] == model.info()["calibration"]
