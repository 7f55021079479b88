import json
import pickle
import random

import pytest
from helpers import as_columns, entity_sentences, fail, items, succeed, tree_sentences, write_lines

import shardtag

HAN = [chr(code) for code in range(0x4E00, 0x4E00 + 40)]


def made_up_words(count, seed):
    rng = random.Random(seed)
    return sorted({"".join(rng.choices(HAN, k=rng.randint(2, 3))) for _ in range(count)})


def sentences_of(words, count, seed=0):
    rng = random.Random(seed)
    return [rng.choices(words, k=6) for _ in range(count)]


KNOWN, NEW = made_up_words(400, 0), made_up_words(60, 1)


@pytest.fixture(scope="module")
def cutter(tmp_path_factory):
    """Its words share their characters, so only a list tells them."""
    path = tmp_path_factory.mktemp("cutter") / "model"
    shardtag.train("seg", sentences_of(KNOWN, 800), path, epochs=5)
    return path


def test_a_list_at_prediction_recovers_a_new_domains_words(cutter, tmp_path):
    gold = write_lines(tmp_path / "gold", map(" ".join, sentences_of(NEW, 50)))
    plain = json.loads(succeed("eval", cutter, gold, "--json").stdout)
    hinted = json.loads(succeed("eval", cutter, gold, "--json", "--hints", write_lines(tmp_path / "new", NEW)).stdout)
    assert plain["seg_f1"] < 70
    assert hinted["seg_f1"] > 90
    assert shardtag.evaluate(shardtag.load(cutter, hints=NEW), gold)["seg_f1"] == hinted["seg_f1"]


def test_a_hint_is_evidence_where_a_dictionary_is_an_order(model):
    assert shardtag.load(model, hints=["我们喜欢"]).cut("我们喜欢书") == ["我们", "喜欢", "书"]
    assert shardtag.load(model, dictionary=["我们喜欢"]).cut("我们喜欢书") == ["我们喜欢", "书"]


@pytest.mark.parametrize("words", [[], [""], ["我"], ["我们"]])
def test_a_list_with_nothing_new_changes_nothing(model, segmenter, words):
    assert shardtag.load(model, hints=words).predict("我们喜欢书") == segmenter.predict("我们喜欢书")


@pytest.mark.parametrize("keyword", ["dictionary", "hints"])
@pytest.mark.parametrize("known", [120, 400])
def test_a_general_list_does_no_harm(cutter, keyword, known):
    gold = sentences_of(KNOWN, 50, seed=1)
    general = KNOWN[:known] + [first + second for first, second, *_ in gold]
    assert shardtag.evaluate(shardtag.load(cutter, **{keyword: general}), gold) == shardtag.evaluate(cutter, gold)


def test_ones_own_words_are_still_forced_beside_a_general_list(cutter, tmp_path):
    own, phrase = KNOWN[0] + KNOWN[1], KNOWN[2] + KNOWN[3]
    lists = [write_lines(tmp_path / "general", [*KNOWN, phrase]), write_lines(tmp_path / "own", [own])]
    assert shardtag.load(cutter, dictionary=lists).cut(f"{own} {phrase}") == [own, KNOWN[2], KNOWN[3]]


def test_words_are_added_to_a_loaded_model(cutter):
    model = shardtag.load(cutter)
    text = "".join(NEW[:8])
    assert model.cut(text) != NEW[:8]
    model.add_words(NEW[:4], hints=True)
    model.add_words(NEW[4:8])
    assert model.cut(text) == pickle.loads(pickle.dumps(model)).cut(text) == NEW[:8]


def test_an_added_word_has_its_tag(model):
    segmenter = shardtag.load(model)
    segmenter.add_words({"东海大学": "nt"})
    assert items(segmenter.predict("东海大学")) == "东海大学/nt"


def test_search_mode_gives_the_known_words_inside_with_their_offsets(model):
    segmenter = shardtag.load(model, dictionary=["大学研究生"])
    tokens = segmenter.predict("他 大学研究生", search=True)
    assert [(token.start, token.end) for token in tokens] == [(0, 1), (2, 4), (4, 6), (4, 7), (2, 7)]
    assert segmenter.cut("他 大学研究生", search=True) == ["他", "大学", "研究", "研究生", "大学研究生"]
    assert segmenter.cut(" \n") == segmenter.cut("", search=True) == []


def named_things(count, seed):
    """Sentences in which only a list tells a name from another word, and that list."""
    rng = random.Random(seed)
    words = ["".join(rng.choices("bcdfgklmnprst", k=7)) for _ in range(2 * count)]
    sentences = [
        [("we", "O"), ("saw", "O"), *rng.sample([(name, "B-ORG"), (other, "O")], 2), (".", "O")]
        for name, other in zip(words[:count], words[count:], strict=True)
    ]
    return sentences, words[:count]


@pytest.mark.parametrize("task", ["label", "ner"])
def test_a_gazetteer_is_learnt_stored_and_extended(task, tmp_path):
    (learnt, names), (new, new_names) = named_things(200, 0), named_things(50, 1)
    shardtag.train(task, learnt, path := tmp_path / "model", hints=names, epochs=5)
    assert shardtag.evaluate(path, new)["f1"] < 70
    assert shardtag.evaluate(shardtag.load(path, hints=new_names), new)["f1"] == 100
    features = [each["feature"] for step in shardtag.load(path).explain(names[0]) for each in step["features"]]
    assert any(feature.startswith("Uhint0:") for feature in features)


def test_an_entry_may_have_spaces_if_a_tab_precedes_its_type(slow, tmp_path):
    corpus = write_lines(tmp_path / "corpus", as_columns(entity_sentences(60)))
    hints = write_lines(tmp_path / "hints", ["New York\tLOC", "Ann Lee\tPER"])
    for runner in ("threads", "inline"):
        succeed("train", "label", corpus, "--hints", hints, "-o", tmp_path / runner, "-r", runner, "--epochs", 2)
    assert (tmp_path / "threads").read_bytes() == (tmp_path / "inline").read_bytes()
    explained = succeed("explain", tmp_path / "inline", "--text", "Ann left New York", "--json", "--top", 99).stdout
    assert "Uhint0:hint(New York" in explained


def test_a_segmenter_learns_to_weigh_a_list():
    model = shardtag.train("seg", sentences_of(KNOWN, 800), hints=KNOWN + NEW, epochs=5)
    assert shardtag.evaluate(model, sentences_of(NEW, 50))["seg_f1"] > 90


def test_lists_that_cannot_be_weighed_are_refused(labeller, corpus, tmp_path):
    with pytest.raises(shardtag.ShardtagError, match="no features that read a word list"):
        labeller.add_words(["Rome"], hints=True)
    with pytest.raises(shardtag.ShardtagError, match="not for a parse model"):
        shardtag.train("parse", tree_sentences(5), hints=["cats"])
    empty = write_lines(tmp_path / "empty", [""])
    assert "no entries" in fail("train", "seg", corpus, "--hints", empty, "-o", tmp_path / "model")


def test_no_output_takes_the_place_of_a_list(corpus, model, tmp_path):
    hints = write_lines(tmp_path / "hints", ["新书"])
    fail("train", "seg", corpus, "--hints", hints, "-o", hints)
    fail("train", "seg", corpus, "--hints", hints, "-o", tmp_path / "model", "--history", hints)
    fail("predict", model, corpus, "--hints", hints, "--out", hints)
    assert hints.read_text("utf-8") == "新书\n"
