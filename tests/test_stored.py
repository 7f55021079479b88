"""Files in tests/stored were written by a release. They are never rewritten: each later release must read them."""

import json
import shutil
from pathlib import Path

import pytest

import shardtag

STORED = Path(__file__).with_name("stored")
EXPECTED = json.loads((STORED / "expected.json").read_text("utf-8"))


def check(model, expected):
    for sentence, tokens, score in expected:
        found = model.predict(sentence, probabilities=True)
        assert [list(token[:6]) for token in found] == [token[:6] for token in tokens]
        assert [token.probability for token in found] == pytest.approx([token[6] for token in tokens], abs=1e-5)
        assert model.nbest(sentence, 1)[0].score == score


@pytest.mark.parametrize("name", ["segtag", "seg", "label", "features", "parse"])
def test_a_stored_model_gives_the_same_results(name):
    check(shardtag.load(STORED / f"{name}.model"), EXPECTED[name])


def test_a_stored_checkpoint_gives_its_model_and_goes_on(tmp_path):
    shutil.copy(STORED / "shardtag-checkpoint", tmp_path)
    same = {"dev": STORED / "dev.txt", "work_dir": tmp_path, "resume": True, "history": tmp_path / "history"}
    check(shardtag.train("segtag", STORED / "train.txt", epochs=3, **same), EXPECTED["segtag"])
    stored = (tmp_path / "history").read_text()
    assert [json.loads(line)["seconds"] for line in stored.splitlines()] == EXPECTED["seconds"]
    shardtag.train("segtag", STORED / "train.txt", epochs=4, **same)
    assert (tmp_path / "history").read_text().removeprefix(stored).count("\n") == 1
