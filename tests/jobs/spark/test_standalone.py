"""On a master with two workers, whose Python has never heard of shardtag."""

import os
import subprocess
import sys

import psutil
import pytest
from helpers import command, kill_tree, listening_addresses, wait_for, write_lines

import shardtag

# The first reducer of the second epoch says which process it is, and waits to be killed.
RULE = """
import os, pathlib, time

def rule(changes):
    folder = pathlib.Path({folder!r})
    if "SPARK_EXECUTOR_DIRS" in os.environ and (folder / "model.work/shardtag-checkpoint").exists():
        try:
            os.symlink(str(os.getpid()), folder / "victim")
            time.sleep(600)
        except FileExistsError:
            pass
    return changes.total(changes.change) / len(changes.errors)
"""


@pytest.fixture(scope="module")
def own_bundle(on_loopback, bundle_for):
    return bundle_for("{}.{}".format(*sys.version_info))


def test_a_killed_executor_changes_no_byte(standalone, own_bundle, corpus, tmp_path):
    write_lines(tmp_path / "waiting.py", [RULE.format(folder=str(tmp_path))])
    training = ["train", "segtag", corpus, "--epochs", 4, "--shards", 4, "--mixing", "waiting:rule", "-o"]
    subprocess.run(command(*training, "expected"), cwd=tmp_path, check=True)
    cluster = ["-r", "spark", "--spark-master", standalone.url, "--bundle", own_bundle]
    environment = {**os.environ, "PYSPARK_PYTHON": standalone.python}
    driver = subprocess.Popen(command(*training, "model", *cluster), cwd=tmp_path, env=environment)
    try:
        wait_for(lambda: (tmp_path / "victim").is_symlink() or driver.poll() is not None, 300)
        processes = [*standalone.processes(), *psutil.Process(driver.pid).children(recursive=True)]
        assert listening_addresses(process.pid for process in processes) == {"127.0.0.1"}
        worker = psutil.Process(int(os.readlink(tmp_path / "victim")))
        executor = next(process for process in worker.parents() if "ExecutorBackend" in " ".join(process.cmdline()))
        assert executor in processes
        kill_tree(executor.pid)
        assert driver.wait(300) == 0
    finally:
        kill_tree(driver.pid)
    assert (tmp_path / "model").read_bytes() == (tmp_path / "expected").read_bytes()


def test_annotate_ships_the_bundle_unasked(cluster_session, own_bundle, segmenter, monkeypatch):
    def can_import(name):
        from importlib.util import find_spec

        return bool(find_spec(name))

    assert not any(cluster_session.sparkContext.parallelize(["shardtag", "numpy"], 2).map(can_import).collect())
    monkeypatch.setattr("shardtag.jobs.bundle.executors.cached_bundle", lambda python: own_bundle)
    texts = [f"我们研究{number}生命。" for number in range(20)]
    frame = cluster_session.createDataFrame([(text,) for text in texts], "text string")
    rows = shardtag.spark.annotate(frame, segmenter, "text").collect()
    assert [[token.text for token in row.tokens] for row in rows] == list(map(segmenter.cut, texts))
