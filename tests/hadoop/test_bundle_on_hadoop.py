import os
import subprocess
import sys

import pytest
from helpers import fail

from shardtag.jobs.source_archive import write_source_archive


@pytest.fixture
def installed(slow, tmp_path):
    """The command, from a wheel in a new environment of this Python."""
    write_source_archive(source := str(tmp_path / "source.tar.gz"))
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv"], check=True)
    pip = [sys.executable, "-Im", "pip", "--python", tmp_path / "venv/bin/python"]
    subprocess.run([*pip, "install", "--quiet", "--no-compile", source], check=True, env=without_checkout())
    return tmp_path / "venv/bin/shardtag"


def without_checkout():
    return {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}


def test_an_installed_driver_and_a_bundle_of_another_python_train_the_same_model(
    slow, hadoop, bundle, installed, corpus, train, tmp_path
):
    command = [installed, "train", "segtag", corpus, "-o", "model", "--epochs", "1", "--shards", "2"]
    command += ["--preset", "paper"]  # one step, with no lexicon before it
    # The cluster's own setting would let tasks run in this Python.
    cluster = ["-r", "hadoop", "-c", hadoop.conf, "--bundle", bundle, "--", "--python-bin", "false"]
    result = subprocess.run([*command, *cluster], cwd=tmp_path, env=without_checkout(), capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert (tmp_path / "model").read_bytes() == train("segtag", corpus, epochs=1, shards=2, preset="paper").read_bytes()


def test_a_bundle_that_yarn_would_not_unpack_is_refused(hadoop, corpus, tmp_path):
    cluster = ["-r", "hadoop", "-c", hadoop.conf, "--bundle", "hdfs:///bundle"]
    assert "must end in .tar.gz" in fail("train", "segtag", corpus, "-o", tmp_path / "model", *cluster)
