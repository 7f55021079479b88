import json
import os

import pytest
from helpers import fail, load_stored, read_json_lines, succeed, tagged_lines, write_lines

from shardtag.errors import spell
from shardtag.training.history import Epoch
from shardtag.training.stopping import Limits, reason_to_stop


def epoch_with(errors, loss):
    return Epoch("tagger", 1, errors, loss, updates=0, non_violations=0, seconds=1, dev={}, shards=[])


def test_the_best_dev_epoch_is_kept(corpus, dev, tmp_path):
    model, history = tmp_path / "model", tmp_path / "history"
    result = succeed("train", "segtag", corpus, "--dev", dev, "-o", model, "--history", history)
    epochs = read_json_lines(history.read_text())
    best = max(epochs, key=lambda epoch: epoch["dev"]["joint_f1"])
    assert result.stdout == ""
    assert "the dev score has not improved" in result.stderr
    assert len(epochs) == best["epoch"] + 5
    assert json.loads(succeed("eval", model, dev, "--json").stdout) == best["dev"]
    assert json.loads(succeed("info", model, "--json").stdout)["epochs"] == best["epoch"]
    counts = ["errors", "loss", "updates", "non_violations"]
    assert list(best) == ["stage", "epoch", *counts, "seconds", "dev", "shards", "phases"]
    assert list(best["phases"]) == ["map and mix", "checkpoint", "dev"]
    assert list(best["shards"][0]) == ["errors", "updates", "cpu_seconds", "search_seconds"]
    assert best["errors"] == sum(shard["errors"] for shard in best["shards"])


def test_separable_data_ends_with_no_errors(tmp_path):
    corpus = write_lines(tmp_path / "corpus", ["我/r 看/v 书/n", "他/r 喜欢/v 大学/n", "学生/n 学习/v"])
    arguments = [
        "train",
        "segtag",
        corpus,
        "-o",
        tmp_path / "model",
        "--preset",
        "paper",
        "--mixing",
        "error",
    ]
    assert "no training errors" in succeed(*arguments).stderr
    assert "after epoch 30" in succeed(*arguments, "--epochs", 30).stderr
    assert succeed("predict", tmp_path / "model", stdin="他喜欢大学").stdout == "他/r 喜欢/v 大学/n\n"


@pytest.mark.parametrize(
    ("errors", "losses", "limits", "reason"),
    [
        ([400, 300, 200, 100], [4, 3, 2, 1], Limits(), None),
        ([400, 200, 199, 205, 198], [5, 4, 3, 2, 1], Limits(), "stopped falling"),
        ([1000] * 4, [9, 7, 5, 3], Limits(), None),
        ([1000] * 4, [9] * 4, Limits(), "stopped falling"),
        ([400, 300], [2, 1], Limits(max_epochs=2), "`max_epochs=2`"),
    ],
)
def test_stopping_without_dev_data(errors, losses, limits, reason):
    epochs = list(map(epoch_with, errors, losses))
    found = reason_to_stop(epochs, limits, best_epoch=0, examples=1000, by_loss=False)
    assert found is None if reason is None else reason in spell(found)


def test_cost_augmented_training_stops_by_its_loss():
    epochs = [epoch_with(900, loss) for loss in (1000, 300, 100, 90, 80, 74, 70)]
    assert reason_to_stop(epochs[:-1], Limits(), 0, 1000, by_loss=True) is None
    assert "loss has stopped falling" in reason_to_stop(epochs, Limits(), 0, 1000, by_loss=True)


def test_more_shards_than_sentences_is_said_aloud(tmp_path):
    corpus = write_lines(tmp_path / "corpus", tagged_lines(3))
    result = succeed("train", "segtag", corpus, "-o", tmp_path / "model", "--shards", 9, "--epochs", 1)
    assert "using 3 shards, not 9" in result.stderr


@pytest.mark.parametrize(
    ("lines", "message"), [(["我/r", "", "今天 天气"], "corpus:3: '今天' is not"), ([" "], "corpus: empty")]
)
def test_bad_data_is_reported_before_any_training(tmp_path, lines, message):
    corpus = write_lines(tmp_path / "corpus", lines)
    assert message in fail("train", "segtag", corpus, "-o", tmp_path / "model")
    assert os.listdir(tmp_path) == ["corpus"]


def test_bad_paths_and_flags_are_reported_before_any_training(slow, corpus, tmp_path):
    model = tmp_path / "model"
    assert "there is no directory" in fail("train", "segtag", corpus, "-o", tmp_path / "absent" / "model")
    assert "it is a directory" in fail("train", "segtag", corpus, "-o", tmp_path)
    assert "also uses that file" in fail("train", "segtag", corpus, "-o", corpus)
    assert "no such file" in fail("train", "segtag", corpus, "-o", model, "--dev", tmp_path / "absent")
    assert "-C must be above 0" in fail("train", "segtag", corpus, "-o", model, "-C", "nan")
    assert "-C must be above 0" in fail("train", "segtag", corpus, "-o", model, "-C", 0, "--dry-run")
    assert "unrecognized" in fail("train", "segtag", corpus, "-o", model, "--shard", 2)
    assert os.listdir(tmp_path) == []


def test_flags_override_the_preset(corpus, tmp_path):
    model = tmp_path / "model"
    succeed("train", "--preset", "paper", "seg", "--learner", "perceptron", corpus, "-o", model, "--epochs", 1)
    options = json.loads(succeed("info", model, "--json").stdout)["options"]
    expected = {"learner": "perceptron", "C": 1, "trigger": "mistake", "average": False, "mixing": "uniform"}
    assert {name: options[name] for name in expected} == expected


def test_defaults_learn_a_real_treebank(slow, data, tmp_path):
    folder, model = data / "ud-zh-gsd", tmp_path / "model"
    succeed("train", "segtag", folder / "train.conllu", "-o", model, "--epochs", 8)
    scores = json.loads(succeed("eval", model, folder / "dev.conllu", "--json").stdout)
    assert scores["seg_f1"] > 90
    assert scores["joint_f1"] > 83


def test_min_count_counts_over_all_shards(train, tmp_path):
    corpus = write_lines(tmp_path / "corpus", ["甲/b", "甲/b", "乙/b", "甲/b", "丙/b", "丙/b", "丁/a"])
    options = {"template": "U:%x[0,0]", "shards": 7, "epochs": 1, "trigger": "mistake"}
    models = [load_stored(str(train("segtag", corpus, min_count=least, **options))) for least in (1, 2, 3)]
    assert [len(model.tables["tagger"].keys) for model in models] == [3, 2, 1]
    assert list(models[1].tables) == ["tagger"]
    on_mrjob = train("segtag", corpus, min_count=2, runner="inline", **options)
    assert on_mrjob.read_bytes() == b"".join(models[1].pack())


def test_max_time_stops_with_the_model_so_far(corpus, train, tmp_path):
    result = succeed("train", "segtag", corpus, "-o", tmp_path / "model", "--epochs", 50, "--max-time", "0s")
    assert "--max-time" in result.stderr
    assert (tmp_path / "model").read_bytes() == train("segtag", corpus, epochs=1).read_bytes()
