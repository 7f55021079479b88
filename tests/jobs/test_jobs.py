"""The jobs without a cluster: each alone, on mrjob's own runners, and as a cluster's node would start them."""

import gzip
import io
import json
import os
import re
import subprocess
import sys
from types import SimpleNamespace

import pytest
from helpers import fail, local_source, succeed, tagged_lines, wait_for, write_lines

from shardtag.corpus.io.sources import READ_SIZE
from shardtag.errors import ShardtagError
from shardtag.jobs.core.block_files import BlockFiles
from shardtag.jobs.core.context import EpochContext
from shardtag.jobs.core.map_and_mix import complete
from shardtag.jobs.core.sharding import Deal
from shardtag.jobs.runners.base import RunnerConfig
from shardtag.jobs.runners.job_runner import RemoteCorpus
from shardtag.jobs.runners.registry import make_runner
from shardtag.jobs.worker import job as base_job
from shardtag.jobs.worker import launcher
from shardtag.jobs.worker.epoch_task import unpack_context
from shardtag.jobs.worker.manifest import manifest_record, manifest_source
from shardtag.jobs.worker.wire import (
    RecordProtocol,
    hadoop_partition,
    key_number,
    read_output,
    read_records,
    spreading_key,
)
from shardtag.tasks.container import pack
from shardtag.tasks.registry import make_task
from shardtag.version import build_id


def alone(name, *arguments, status=0):
    words = [sys.executable, "-m", f"shardtag.jobs.{name}", *map(str, arguments)]
    result = subprocess.run(words, stdin=subprocess.DEVNULL, capture_output=True, encoding="utf-8")
    assert result.returncode == status, result.stderr
    return result.stderr if status else result.stdout


def as_bytes(values):
    return [b"".join(pack("record", value)) for value in values]


@pytest.fixture(scope="module")
def gold(tmp_path_factory):
    """Files of very different sizes, in a folder."""
    folder = tmp_path_factory.mktemp("gold")
    assert write_lines(folder / "a 语料.txt", tagged_lines(4000)).stat().st_size > READ_SIZE
    (folder / "b.gz").write_bytes(gzip.compress("\n".join(tagged_lines(50, seed=1)).encode()))
    write_lines(folder / "c.txt", [])
    write_lines(folder / "d.txt", ["罕见/rare"])
    return folder


@pytest.fixture(scope="module")
def raw(tmp_path_factory):
    """More than ten files, and first lines of several lengths: neither sorts as text does."""
    folder = tmp_path_factory.mktemp("raw")
    write_lines(folder / "a", (f"我看{number}书{' ' * 300}" for number in range(1500)))
    for number in range(11):
        write_lines(folder / f"b{number:02d}", [f"他{number}", ""])
    return folder


@pytest.fixture(scope="module")
def shards(gold, tmp_path_factory):
    folder = tmp_path_factory.mktemp("shards")
    alone("prepare", "-r", "local", "--task", "segtag", "--shards", 3, "--seed", 5, gold, "--output-dir", folder)
    return folder


@pytest.fixture(scope="module")
def broadcast(shards):
    return unpack_context((shards / "_broadcast").read_bytes(), "the broadcast", "").broadcast


def test_the_prepare_job_makes_the_shards_that_one_machine_does(slow, gold, shards, broadcast, tmp_path):
    task = make_task(broadcast.options, broadcast.labels)
    sources = [local_source(str(path)) for path in sorted(gold.iterdir())]
    runner = make_runner(RunnerConfig("inline"))
    with runner.begun("test", str(tmp_path)):
        corpus = runner.read_corpus(task, sources)
        paths = corpus.shard(task, Deal([corpus.stats.examples], 3, 5))
        assert RemoteCorpus(runner, task, sources).stats == corpus.stats
    for ours, theirs in zip(sorted(shards.glob("part-*")), paths, strict=True):
        made, expected = ([(key_number(k), v) for k, v in read_records(str(path))] for path in (ours, theirs))
        assert as_bytes(made) == as_bytes(expected)
    assert broadcast.options.seed == 5
    assert broadcast.labels == task.collect_labels(corpus.stats)


def test_the_epoch_job_alone_gives_the_table_that_threads_do(slow, shards, broadcast, tmp_path):
    alone("epoch", "-r", "local", "--broadcast", shards / "_broadcast", shards, "--output-dir", tmp_path)
    runner = make_runner(RunnerConfig())
    with runner.begun("test", str(tmp_path)):
        chunks = ([chunk for _, chunk in read_records(str(path))] for path in sorted(shards.glob("part-*")))
        context = EpochContext(broadcast, BlockFiles(str(tmp_path)))
        expected, _ = complete(runner.epoch(context, runner.store_shards(chunks), None), context)
    blocks = [block for _, (_, _, block) in read_records(str(tmp_path / "part-00000"))]
    assert as_bytes(blocks) == as_bytes(expected.load(context.files).split(broadcast.blocks))
    assert sum(map(len, blocks)) > 50


@pytest.mark.parametrize("runner", ["inline", "local"])
@pytest.mark.usefixtures("slow")
def test_predict_and_eval_as_jobs_keep_the_input_order(model, raw, gold, runner):
    flags = ["-r", runner, "--reducers", 3, "--cores", 2]
    assert succeed("predict", model, raw, *flags).stdout == succeed("predict", model, raw).stdout
    assert succeed("eval", model, gold, "--json", *flags).stdout == succeed("eval", model, gold, "--json").stdout


@pytest.mark.usefixtures("slow")
def test_the_predict_and_eval_jobs_alone(model, raw, gold, tmp_path):
    expected = succeed("predict", model, raw / "b*", "--output", "jsonl").stdout
    assert alone("predict", "--model", model, "--output", "jsonl", raw / "b*") == expected
    alone("eval", "-r", "local", "--model", model, gold, "--output-dir", tmp_path)
    assert json.loads((tmp_path / "part-00000").read_text()) == json.loads(
        succeed("eval", model, gold, "--json").stdout
    )


@pytest.mark.parametrize(("name", "flag"), [("prepare", "output-dir"), ("epoch", "broadcast"), ("eval", "model")])
def test_a_job_alone_names_a_missing_flag(slow, corpus, name, flag):
    assert alone(name, corpus, status=1) == f"shardtag: error: --{flag} is required\n"


@pytest.mark.parametrize("runner", ["inline", "local"])
def test_a_job_names_a_bad_line(slow, model, tmp_path, runner):
    bad = write_lines(tmp_path / "bad.txt", [*tagged_lines(6), "我/r 看"])
    assert fail("eval", model, bad).removeprefix("shardtag: error: ") in fail("eval", model, bad, "-r", runner)


def test_a_silent_task_sends_heartbeats(monkeypatch):
    class Silent(base_job.Job):
        def map_all(self, records):
            wait_for(lambda: self.stderr.getvalue().count(b"reporter:status:") > 1)
            yield from records

        def reduce(self, key, values):
            return self.map_all((key, value) for value in values)

    monkeypatch.setattr(base_job, "HEARTBEAT_SECONDS", 0.01)
    line = RecordProtocol().write("key", 1) + b"\n"
    for phase in ("--mapper", "--reducer"):
        job = Silent([phase]).sandbox(stdin=io.BytesIO(line))
        job.execute()
        assert job.stdout.getvalue() == line


def test_our_partitioner_is_hadoops():
    # What Text.hashCode() returns in Hadoop 3.4.2.
    for key, code in {"0": 79, "17.02cc5d05": 624396829, "3.b6ecc8b2": -2104473645}.items():
        assert hadoop_partition(key, 1009) == (code & 0x7FFFFFFF) % 1009


@pytest.mark.parametrize("reducers", [1, 3, 16, 31, 200])
def test_keys_go_round_the_reducers(monkeypatch, reducers):
    monkeypatch.setenv("mapreduce_job_reduces", str(reducers))
    keys = [spreading_key(number) for number in range(2 * reducers)]
    assert [hadoop_partition(key, reducers) for key in keys] == [*range(reducers)] * 2
    assert list(map(key_number, keys)) == list(range(2 * reducers))


def on_a_node(job, *arguments, stdin=b"", build=None, attempt=0, python=(), errors=""):
    """Run a task as Hadoop would."""
    launch = f"--launch={build or build_id()},shardtag.jobs.{job.lower()}:{job}Job,{errors}"
    task = "1_0001_m_000000"
    env = {**os.environ, "mapreduce_task_id": f"task_{task}", "mapreduce_task_attempt_id": f"attempt_{task}_{attempt}"}
    words = [sys.executable, *python, launcher.__file__, *map(str, arguments), launch]
    return subprocess.run(words, input=stdin, capture_output=True, env=env)


def error_of(task, folder):
    """What the driver makes of a task's output."""
    assert task.returncode == 0, task.stderr
    (folder / "part-00000").write_bytes(task.stdout)
    with pytest.raises(ShardtagError) as caught:
        read_output(str(folder))
    return str(caught.value)


def test_a_worker_of_another_version_or_without_shardtag_says_so(tmp_path):
    mapper = on_a_node("Epoch", "--mapper", build="0.0.1+abc")
    versions = f"it is version {build_id()}, and the driver is 0.0.1+abc"
    assert re.match(f"shardtag cannot run on .*: {re.escape(versions)}", error_of(mapper, tmp_path))
    assert versions in error_of(on_a_node("Epoch", "--reducer", stdin=mapper.stdout), tmp_path)
    assert "No module named 'shardtag'" in error_of(on_a_node("Epoch", "--mapper", python=["-I", "-S"]), tmp_path)


@pytest.mark.parametrize("attempt", [0, 3, 1000])
def test_a_failed_task_leaves_its_error_and_the_retries_to_hadoop(slow, model, tmp_path, attempt):
    absent = local_source(str(tmp_path / "absent"))
    (settings := tmp_path / "settings").write_bytes(b"".join(pack("settings", {})))
    entry = RecordProtocol().write(*manifest_record(0, absent, absent.name))
    flags = ["--mapper", "--model", model, "--settings", settings]
    assert on_a_node("Predict", *flags, stdin=entry, attempt=attempt, errors=tmp_path).returncode
    assert (tmp_path / "task_1_0001_m_000000").read_text() == f"cannot read {absent.name}: No such file or directory"


def test_a_mapper_cuts_the_same_blocks_however_its_file_arrives():
    data = "".join(f"{number}\n" for number in range(50_000)).encode()

    def blocks(at_once):
        class Trickle(io.BytesIO):
            def readinto(self, buffer):
                return super().readinto(memoryview(buffer)[:at_once])

        files = SimpleNamespace(open=lambda _: io.BufferedReader(Trickle(data)))
        _, entry = manifest_record(0, local_source("name"), "hdfs:///name")
        return list(manifest_source(entry, files).blocks())

    assert blocks(1000) == blocks(50_000)


def test_an_error_from_making_the_shards_reaches_the_driver_through_the_epoch(slow, shards, tmp_path):
    flags = ["--broadcast", shards / "_broadcast"]
    error = RecordProtocol().write(launcher.ERROR_KEY, "the disk is on fire") + b"\n"
    mapper = on_a_node(
        "Epoch", "--mapper", *flags, stdin=error + gzip.decompress((shards / "part-00000.gz").read_bytes())
    )
    assert mapper.returncode == 0, mapper.stderr
    # The reducer has one block, and fails too, for want of the other shards.
    lines = sorted(mapper.stdout.splitlines(keepends=True)[i] for i in (0, -1))
    reducer = on_a_node("Epoch", "--reducer", *flags, stdin=b"".join(lines))
    assert error_of(reducer, tmp_path) == "the disk is on fire"
