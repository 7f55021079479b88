"""Accuracy floors on real data, a few points under the present scores. Made-up data is too easy to show a loss."""

from helpers import write_lines

import shardtag


def first_sentences(corpus, count, path):
    sentences = corpus.read_text("utf-8").split("\n\n")[:count]
    return write_lines(path, [f"{sentence}\n" for sentence in sentences])


def test_ner_learns_spanish_news(slow, data, tmp_path):
    folder = data / "conll2002-es"
    train = first_sentences(folder / "train.txt", 1500, tmp_path / "train.txt")
    gold = first_sentences(folder / "test.txt", 500, tmp_path / "test.txt")
    model = shardtag.train("ner", train, epochs=4)
    assert shardtag.evaluate(model, gold)["f1"] > 68
    lines = (line.partition(" ") for line in gold.read_text("utf-8").splitlines())
    lowered = write_lines(tmp_path / "lower.txt", [word.lower() + space + rest for word, space, rest in lines])
    assert shardtag.evaluate(model, lowered)["f1"] > 55


def test_ud_learns_a_french_treebank(slow, data, tmp_path):
    folder = data / "ud-fr-sequoia-2.5"
    train = first_sentences(folder / "fr_sequoia-ud-train.conllu", 120, tmp_path / "train.conllu")
    gold = first_sentences(folder / "fr_sequoia-ud-test.conllu", 100, tmp_path / "test.conllu")
    scores = shardtag.evaluate(shardtag.train("ud", train, epochs=3), gold)
    floors = {"tokens": 98.5, "sentences": 90, "words": 97.5, "upos": 81, "ufeats": 78, "lemmas": 85, "las": 52}
    assert {name: scores[name] for name, floor in floors.items() if scores[name] < floor} == {}
