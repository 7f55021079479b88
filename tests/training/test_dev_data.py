"""Dev text is never learnt, and a model without any is calibrated all the same."""

import random
import shutil

import numpy as np
import pytest
from helpers import as_columns, entity_sentences, fail, succeed, write_lines

import shardtag
from shardtag import ShardtagError


def sentences(count, seed, noise=0.0):
    """No two are alike. A word's ending gives its tag, except by chance."""
    rng = random.Random(seed)

    def token():
        ending = rng.choice("ab")
        return f"w{rng.randrange(10**5)}{ending}", (rng.choice("ab") if rng.random() < noise else ending).upper()

    return [[token() for _ in range(8)] for _ in range(count)]


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / "data").mkdir()
    for seed, name in enumerate(("dev-1", "dev-2", "train")):
        write_lines(folder / f"{name}.conll", as_columns(sentences(40, seed)))
    return folder


def test_an_unquoted_glob_of_dev_files_is_refused(folder, tmp_path):
    flags = ("--dev", folder / "dev-1.conll", folder / "dev-2.conll", "-o", tmp_path / "model")
    assert "dev-2.conll" in fail("train", "label", folder / "train.conll", *flags)
    assert not (tmp_path / "model").exists()


@pytest.mark.parametrize("everything", ["", "*.conll"])
def test_dev_files_among_the_training_files_are_left_out(everything, folder, tmp_path):
    flags = ("--dev", folder / "dev-*", "--epochs", 2, "-o")
    assert "left out" in succeed("train", "label", folder / everything, *flags, tmp_path / "all").stderr
    succeed("train", "label", folder / "train.conll", *flags, tmp_path / "apart")
    assert (tmp_path / "all").read_bytes() == (tmp_path / "apart").read_bytes()


def test_a_copy_of_the_dev_data_in_the_training_data_is_refused(folder, tmp_path):
    with pytest.raises(ShardtagError, match="in the training data too"):
        shardtag.train("label", folder, dev=shutil.copy(folder / "dev-1.conll", tmp_path))
    with pytest.raises(ShardtagError, match="in the training data too"):
        shardtag.train("label", sentences(100, 0), dev=sentences(100, 0)[:20])
    with pytest.raises(ShardtagError, match="all the training data"):
        shardtag.train("label", folder / "train.conll", dev=folder / "train.conll")


def test_a_corpus_of_repeats_may_share_them_with_its_dev_data():
    train, dev = entity_sentences(2000, noise=0), entity_sentences(50, seed=1, noise=0)
    assert all(sentence in train for sentence in dev)
    assert shardtag.train("label", train, dev=dev, epochs=1).info()["calibration"]


@pytest.mark.parametrize("noise", [0.1, 0.5])
def test_probabilities_are_calibrated_without_dev_data(noise, caplog):
    model, test = shardtag.train("label", sentences(1500, 0, noise), epochs=5), sentences(400, 1, noise)
    found = model.predict_batch([[word for word, _ in sentence] for sentence in test], probabilities=True)
    tokens = [(token, tag) for pair in zip(found, test, strict=True) for token, (_, tag) in zip(*pair, strict=True)]
    accuracy = np.mean([token.tag == tag for token, tag in tokens])
    assert np.mean([token.probability for token, _ in tokens]) == pytest.approx(accuracy, abs=0.04)
    assert "not calibrated" not in caplog.text


@pytest.mark.parametrize("count", [10, 20])
def test_a_corpus_of_a_few_long_documents_is_calibrated(count):
    short = entity_sentences(30 * count, noise=0)
    documents = [[token for sentence in short[start::count] for token in sentence] for start in range(count)]
    assert shardtag.train("label", documents, epochs=2, cores=1).info()["calibration"]


def test_a_model_without_a_calibration_says_so_once(caplog, tmp_path):
    model = shardtag.train("label", sentences(5, 0), tmp_path / "model", epochs=1)
    model.predict("a b")
    assert "not calibrated" not in caplog.text
    for _ in range(2):
        model.predict("a b", probabilities=True)
    assert caplog.text.count("not calibrated") == 1
    assert "train it with --dev" in succeed("predict", tmp_path / "model", "--probabilities", stdin="a b").stderr
