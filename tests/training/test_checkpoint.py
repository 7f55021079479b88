from pathlib import Path

import pytest

from shardtag.jobs.core.block_files import BlockFiles
from shardtag.jobs.core.stored_table import StoredTable
from shardtag.tasks.container import VERSION, pack, unpack, version_of
from shardtag.training.checkpoint import Checkpoint

STORED = Path(__file__).parents[1] / "stored"


@pytest.mark.parametrize("name", ["shardtag-checkpoint", "label.checkpoint", "parse.checkpoint"])
def test_a_checkpoint_keeps_the_keys_and_values_of_the_release_with_its_tables_in_blocks(name, tmp_path):
    old, files = (STORED / name).read_bytes(), BlockFiles(str(tmp_path))
    new = b"".join(Checkpoint.unpack(old, name, files).pack())
    assert version_of(new) == VERSION
    before, after = (unpack("checkpoint", data, name) for data in (old, new))

    def loaded(record):
        return record and StoredTable.from_record(record).load(files)

    after["identity"] = {key: after["identity"][key] for key in before["identity"]}
    after["tables"] = {name: loaded(record) for name, record in after["tables"].items()}
    after["weights"], after["best"] = loaded(after["weights"]), loaded(after["best"])
    for epoch in after["history"]:
        assert all(shard.pop("search_seconds") == 0 for shard in epoch["shards"])
    assert b"".join(pack("checkpoint", after)) == b"".join(pack("checkpoint", before))
