import os
import random
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from helpers import dict_of, entity_sentences, fail, run, succeed, table_of

import shardtag
from shardtag.features.table import Table
from shardtag.jobs.core.block_files import BlockFiles, BlockWriter
from shardtag.jobs.core.stored_table import StoredBlock, StoredTable
from shardtag.jobs.runners.simulated import InlineRunner
from shardtag.tasks.container import pack, unpack

OLD = Path(__file__).parents[1] / "stored" / "952ec3a"


def stored_in(blocks, table, files):
    with BlockWriter(files) as writer:
        return StoredTable([StoredBlock.of(block, writer) for block in table.split(blocks)])


@pytest.fixture
def table():
    rng = random.Random(0)
    keys = [0, 1 << 63, (1 << 63) - 1, (1 << 64) - 1, *(rng.getrandbits(64) for _ in range(200))]
    return table_of({(key, rng.randrange(5)): rng.randint(-999, 999) for key in keys * 2})


@pytest.mark.parametrize("stored", [1, 4, 16])
@pytest.mark.parametrize("wanted", [1, 3, 4, 32])
def test_a_table_is_read_in_any_number_of_blocks(table, stored, wanted, tmp_path):
    files = BlockFiles(str(tmp_path))
    blocks = stored_in(stored, table, files)
    assert [dict_of(blocks.load_block(files, n, wanted)) for n in range(wanted)] == [*map(dict_of, table.split(wanted))]


def test_pruning_and_selecting_do_not_depend_on_the_blocks(table, tmp_path):
    files = BlockFiles(str(tmp_path))
    whole, split = (stored_in(blocks, table, files) for blocks in (1, 8))
    assert dict_of(split.pruned(0.5).load(files)) == dict_of(whole.pruned(0.5).load(files)) != dict_of(table)
    assert np.array_equal(split.load_rows(files, table.keys[::7].copy()).keys, table.keys[::7])
    assert not len(StoredTable.of(Table.empty("weight"), files).pruned(0.5).load(files))


@pytest.fixture(scope="module")
def stopped(corpus, dev, tmp_path_factory):
    work = tmp_path_factory.mktemp("stopped") / "work"
    shardtag.train("segtag", corpus, dev=dev, epochs=2, work_dir=work, cores=1)  # each core writes a file
    return work


def test_changes_that_outgrow_memory_are_mixed_alike(corpus, monkeypatch):
    def trained():
        return shardtag.train("segtag", corpus, shards=5, epochs=2)._stored.pack()

    held = trained()
    monkeypatch.setattr("shardtag.jobs.core.changes.MOST_HELD_BYTES", 0)
    assert trained() == held


def flip_a_bit(path):
    data = bytearray(path.read_bytes())
    data[100] ^= 1
    path.write_bytes(data)


@pytest.mark.parametrize("runner", ["threads", "inline"])
@pytest.mark.parametrize(
    ("harm", "cause"),
    [(os.remove, "missing"), (flip_a_bit, "damaged"), (lambda path: os.truncate(path, 9), "truncated")],
)
def test_a_missing_or_damaged_block_is_named(corpus, dev, stopped, harm, cause, runner, tmp_path):
    names = sorted(path.name for path in stopped.glob("shardtag-blocks-*"))
    assert len(names) in (2, 3)  # the lexicon, the latest weights, and the best
    for name in names:
        work = shutil.copytree(stopped, tmp_path / name)
        harm(work / name)
        flags = ["--dev", dev, "-o", tmp_path / "model", "--work-dir", work, "--resume", "-r", runner]
        # With no epoch to go, the best weights are read. With one, the latest are.
        results = [run("train", "segtag", corpus, *flags, "--epochs", epochs) for epochs in (2, 3)]
        assert any(re.search(rf"{name}\b.* {cause}", each.stderr) and each.returncode for each in results)
        assert not any("Traceback" in each.stderr for each in results)


def test_a_refused_run_leaves_the_blocks_and_a_resumed_one_deletes_strays(corpus, dev, stopped, tmp_path):
    work = shutil.copytree(stopped, tmp_path / "work")
    (work / "shardtag-blocks-stray").touch()
    before = sorted(os.listdir(work))
    training = ["train", "segtag", corpus, "--dev", dev, "-o", tmp_path / "model", "--work-dir", work]
    assert "add --resume" in fail(*training)
    assert "C 1.0" in fail(*training, "--resume", "-C", 2)
    assert sorted(os.listdir(work)) == before
    succeed(*training, "--resume", "--epochs", 9, "--cores", 1)
    assert len(os.listdir(work)) <= 4
    assert not (work / "shardtag-blocks-stray").exists()


def test_a_checkpoint_cannot_name_a_file_outside_its_directory(corpus, dev, stopped, tmp_path):
    checkpoint = shutil.copytree(stopped, tmp_path / "work") / "shardtag-checkpoint"
    content = unpack("checkpoint", checkpoint.read_bytes(), "")
    content["weights"]["blocks"][0][0][0] = "shardtag-blocks-/../../other"
    checkpoint.write_bytes(b"".join(pack("checkpoint", content)))
    with pytest.raises(shardtag.ShardtagError, match="not in the work directory"):
        shardtag.train("segtag", corpus, dev=dev, work_dir=checkpoint.parent, resume=True)


@pytest.mark.parametrize("shares_disk", [True, False], ids=["reached", "carried"])
def test_tasks_get_the_resources_the_initial_model_and_the_dev_data(shares_disk, monkeypatch, caplog):
    def trained(**keywords):
        data = {"data": OLD / "en.conll", "dev": entity_sentences(20), "init": OLD / "label-lists.model"}
        return shardtag.train("label", **data, epochs=3, batch=2, **keywords)._stored.pack()

    monkeypatch.setattr(InlineRunner, "shares_disk", shares_disk)
    monkeypatch.setattr("shardtag.jobs.runners.job_runner.QUIETLY_CARRIED_BYTES", 0)
    assert trained(runner="inline") == trained()
    assert caplog.text.count("name a URI with") == (0 if shares_disk else 1)
