"""A test for each step of tasks/migrations.py, on files that the release wrote."""

import json
import pickle
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

import shardtag
from shardtag.jobs.core.block_files import BlockFiles
from shardtag.model import _unpickle
from shardtag.tasks.container import unpack
from shardtag.tasks.migrations import migrated
from shardtag.tasks.model import StoredModel
from shardtag.training.checkpoint import Checkpoint
from shardtag.training.driver import Driver

OLD = Path(__file__).parents[1] / "stored" / "952ec3a"


@pytest.mark.parametrize("reader", [StoredModel, Checkpoint])
@pytest.mark.parametrize(
    ("name", "word"),
    [("ner-lists", "Tarnwick"), ("parse-classes", "marmots"), ("seg", "T 恤")],
    ids=["hints", "classes", "conventions"],
)
def test_words_that_format_2_spells_out_are_hashed(reader, name, word, tmp_path):
    files = [BlockFiles(str(tmp_path))] if reader is Checkpoint else []
    old = (OLD / f"{name}.{'model' if reader is StoredModel else 'checkpoint'}").read_bytes()
    new = b"".join(reader.unpack(old, name, *files).pack())
    assert word.encode() in old
    assert word.encode() not in new
    assert b"".join(reader.unpack(new, name, *files).pack()) == new


def test_a_segmenters_hint_still_joins_a_run_to_its_neighbour():
    model = shardtag.load(OLD / "segtag-lists.model")
    words = {token.text for text in ("卡拉OK", "卡拉NO") for each in model.nbest(text, 999) for token in each.tokens}
    assert "卡拉OK" in words
    assert "卡拉NO" not in words


@pytest.mark.parametrize("name", ["segtag", "seg", "label", "parse"])
def test_format_1_needs_no_step(name):
    content = unpack("model", (OLD.parent / f"{name}.model").read_bytes(), name)
    assert migrated(content) == content


def resumed(checkpoint, folder, task, data, **keywords):
    (folder / "shardtag-checkpoint").write_bytes(b"".join(checkpoint.pack()))
    return shardtag.train(task, data, work_dir=folder, resume=True, **keywords)._stored


def checkpoint_at(path, folder=None):
    return Checkpoint.unpack(path.read_bytes(), path.name, BlockFiles(str(folder or path.parent)))


def test_a_checkpoint_keeps_its_unsealed_edits(tmp_path):
    checkpoint = checkpoint_at(OLD / "ud.checkpoint", tmp_path)
    files = json.loads((OLD / "expected.json").read_text("utf-8"))["ud"]["files"]
    model = resumed(checkpoint, tmp_path, "ud", **{name: OLD / file for name, file in files.items()}, epochs=2)
    fresh = shardtag.train("ud", OLD / files["data"], epochs=1)._stored
    assert model.labels.lemma_edits == checkpoint.identity.labels.lemma_edits != fresh.labels.lemma_edits


def test_a_checkpoint_keeps_its_variant_characters(tmp_path):
    shardtag.train("seg", OLD / "zh.txt", epochs=1, work_dir=tmp_path)
    checkpoint = checkpoint_at(tmp_path / "shardtag-checkpoint")
    variants = [forms[1:] for forms in checkpoint.identity.labels.variants]
    identity = replace(checkpoint.identity, labels=replace(checkpoint.identity.labels, variants=variants))
    model = resumed(replace(checkpoint, identity=identity), tmp_path, "seg", OLD / "zh.txt", epochs=2)
    assert model.labels.variants == variants


def test_a_checkpoint_without_the_hash_of_its_mixing_rule_resumes_with_any(tmp_path):
    stored = checkpoint_at(OLD.parent / "label.checkpoint", tmp_path).identity
    current = replace(stored, rule="a hash")
    current.check_resumes(stored, "here")
    with pytest.raises(shardtag.ShardtagError, match="other code"):
        current.check_resumes(replace(stored, rule="another hash"), "here")


def test_a_checkpoint_that_has_the_jackknifes_weights_gets_their_tags(tmp_path, monkeypatch):
    corpus = OLD.parent / "train.conllu"
    shutil.copy(OLD.parent / "parse.checkpoint", tmp_path / "shardtag-checkpoint")
    tables_after = Driver._tables_after
    with monkeypatch.context() as patch:  # keep those weights, as the first release did
        patch.setattr(Driver, "_tables_after", lambda *given: given[1].tables | tables_after(*given))
        shardtag.train("parse", corpus, dev=corpus, epochs=2, work_dir=tmp_path, resume=True)
    checkpoint = checkpoint_at(tmp_path / "shardtag-checkpoint")
    old = replace(checkpoint, tables={name: checkpoint.tables[name] for name in ("tagger", "folds")})
    weights = json.loads((OLD.parent / "weights.json").read_text("utf-8"))["resumed"]["parse"]
    assert resumed(old, tmp_path, "parse", corpus, dev=corpus, epochs=4).fingerprint() == weights
    assert "folds" not in checkpoint_at(tmp_path / "shardtag-checkpoint").tables


@pytest.mark.parametrize(
    ("name", "text"), [("segtag-lists", ""), ("segtag-lists", "New York\t1\t"), ("ner-lists", "x" * 101 + "\t1\tPER")]
)
def test_a_pickled_text_opens_even_if_such_a_list_is_refused_today(name, text):
    model = pickle.loads(pickle.dumps(_unpickle((OLD / f"{name}.model").read_bytes(), [text], False, [text])))
    assert model.predict("New York") == shardtag.load(OLD / f"{name}.model").predict("New York")


def test_a_pickled_dictionary_still_cuts_through_known_words():
    path, text = OLD / "segtag-lists.model", "学生喜欢蓝莓"
    old = _unpickle(path.read_bytes(), "欢蓝 1 v\n学生喜 1 n\n学生喜 0\n", False)
    assert "欢蓝" in pickle.loads(pickle.dumps(old)).cut(text)
    assert "欢蓝" not in shardtag.load(path, dictionary=["欢蓝"]).cut(text)
