import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from helpers import fail, succeed, table_of

from shardtag.errors import ShardtagError
from shardtag.jobs.core.map_and_mix import MixedBlock, ShardBlock, in_order, mix_block
from shardtag.jobs.core.passes import Report
from shardtag.jobs.worker.wire import RecordProtocol

ROOT = Path(__file__).parents[2]
CONF = ROOT / "mrjob.conf"


def test_every_runner_gives_the_same_bytes_by_the_papers_rules(slow, corpus, tmp_path):
    test_every_runner_gives_the_same_bytes(corpus, tmp_path, ("--preset", "paper", "--mixing", "error"))


def test_every_runner_gives_the_same_bytes(corpus, tmp_path, learning=("--batch", 4)):
    folder = tmp_path / "模型 [a] #1 $HOME"
    folder.mkdir()

    def trained(*flags, env=None):
        model = folder / "model"
        succeed("train", "segtag", corpus, "-o", model, "--shards", 3, "--epochs", 2, *learning, *flags, env=env)
        assert os.listdir(folder) == ["model"]
        return model.read_bytes()

    expected = trained("--cores", 1)
    assert trained("--cores", 3, "--reducers", 5) == expected
    assert trained(env={"SHARDTAG_PORTABLE": "1"}) == expected
    assert trained("-r", "inline", "--reducers", 3) == expected
    assert trained("-r", "local", "--cores", 2, "-c", CONF) == expected
    assert trained("--seed", 1) != expected


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--cluster-id", "j-1"], "--cluster-id is for -r emr"),
        (["--spark-master", "local"], "--spark-master is for "),
        (["-r", "local", "--queue", "night"], "--queue is for -r hadoop and -r emr"),
    ],
)
def test_a_runner_refuses_the_options_of_another(corpus, tmp_path, flags, message):
    assert message in fail("train", "segtag", corpus, "-o", tmp_path / "model", *flags)


def test_the_vector_paths_agree_on_a_real_label_set(slow, data, tmp_path):
    def trained(portable):
        corpus, model = data / "pku199801" / "dev.txt", tmp_path / "model"
        succeed("train", "segtag", corpus, "-o", model, "--epochs", 1, env={"SHARDTAG_PORTABLE": portable})
        return model.read_bytes()

    assert trained("0") == trained("1")


def test_the_portable_path_can_be_chosen():
    script = "from shardtag.features.weights.store import VECTOR_PATH; print(VECTOR_PATH)"
    env = {**os.environ, "SHARDTAG_PORTABLE": "1"}
    assert subprocess.check_output([sys.executable, "-c", script], env=env) == b"portable\n"


def test_records_hold_no_byte_that_hadoop_would_alter():
    value = {"text": "\r\n\t", "bytes": np.arange(256, dtype=np.uint8)}
    line = RecordProtocol().write("7", value)
    assert (line.count(b"\t"), line.count(b"\r"), line.count(b"\n")) == (1, 0, 0)
    key, back = RecordProtocol().read(line)
    assert (key, back["text"], back["bytes"].tolist()) == ("7", "\r\n\t", list(range(256)))
    with pytest.raises(ShardtagError, match="damaged"):
        RecordProtocol().read(line[:80] + line[80:].swapcase())


@pytest.mark.parametrize(
    ("numbers", "message"), [([0, 2], "1 of 3 is missing"), ([0, 1, 1, 2], "1 of 3 reported 2 times")]
)
def test_a_missing_or_repeated_output_fails_the_epoch(numbers, message):
    with pytest.raises(ShardtagError, match=f"shard {message}"):
        parts = [ShardBlock(shard, Report(errors=1), table_of({})) for shard in numbers]
        mix_block(SimpleNamespace(broadcast=SimpleNamespace(shards=3)), 0, parts)
    with pytest.raises(ShardtagError, match=f"block {message}"):
        in_order([MixedBlock(block, [], table_of({})) for block in numbers], 3)


def test_a_lost_shard_fails_the_real_job(slow, corpus, tmp_path):
    # mrjob's own option reaches the tasks, and swallows the input of the second mapper.
    setup = '[ "$mapreduce_task_ismap$mapreduce_task_partition" != true1 ] || exit 0'
    flags = ["-r", "local", "--", "--setup", setup]
    assert "shard 1 of 2 is missing" in fail("train", "segtag", corpus, "-o", tmp_path / "model", *flags)
    assert os.listdir(tmp_path) == []


def test_a_failed_tasks_own_error_reaches_the_user(corpus, tmp_path):
    flags = ["-r", "local", "--", "--setup", "echo the disk is on fire >&2; exit 3"]
    message = fail("train", "segtag", corpus, "-o", tmp_path / "model", *flags)
    assert "status 3" in message
    assert "the disk is on fire" in message


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["-r", "local", "--", "--no-such-option"], "--no-such-option"),
        (["-r", "local", "-c", "absent.conf"], "absent.conf"),
        (["--", "--verbose"], "-r threads does not use"),
    ],
)
def test_bad_mrjob_options_get_a_message(corpus, tmp_path, flags, message):
    assert message in fail("train", "segtag", corpus, "-o", tmp_path / "model", *flags)
