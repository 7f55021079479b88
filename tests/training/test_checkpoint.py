from pathlib import Path

import pytest

from shardtag.training.checkpoint import Checkpoint

STORED = Path(__file__).parents[1] / "stored"


@pytest.mark.parametrize("name", ["shardtag-checkpoint", "label.checkpoint", "parse.checkpoint"])
def test_a_checkpoint_is_written_as_the_release_wrote_it(name):
    data = (STORED / name).read_bytes()
    assert b"".join(Checkpoint.unpack(data, name).pack()) == data
