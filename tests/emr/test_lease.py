"""One run at a time in a remote work directory."""

import subprocess
import sys
import time

import pytest
from helpers import wait_for

from shardtag.errors import ShardtagError
from shardtag.storage import lease
from shardtag.storage.files import Files
from shardtag.training.work_dir import RemoteWorkDir, open_work_dir

WORK = "s3://bucket/work"


def leases(aws):
    return [key for key in aws.objects() if "lease" in key]


def let_pass(monkeypatch, seconds):
    class Later:
        time = staticmethod(lambda: time.time() + seconds)

    monkeypatch.setattr(lease, "time", Later)


def test_a_second_training_is_refused_and_harms_nothing(aws, shardtag, corpus, tmp_path):
    training = ("train", "segtag", corpus, "-o", tmp_path / "m", "--epochs", 1, "--work-dir", WORK)
    with open_work_dir(WORK, Files()):
        before = aws.objects()
        with pytest.raises(ShardtagError, match=r"another run is using .*/work: process \d+ on .* ends in \d+ s"):
            shardtag(*training)
        assert aws.objects() == before
        with open_work_dir(f"{WORK}/inner", Files()):
            assert len(leases(aws)) == 2
    shardtag(*training)
    assert [key for key in aws.objects() if "-blocks-" not in key] == ["work/shardtag-checkpoint-1"]


def test_the_lease_of_a_process_that_died_here_is_taken_at_once(slow, aws):
    code = f"import os, shardtag.training.work_dir as w; w.RemoteWorkDir({WORK!r}, w.Files()); os._exit(0)"
    subprocess.run([sys.executable, "-c", code], check=True)
    (dead,) = leases(aws)
    with open_work_dir(WORK, Files()):
        assert dead not in leases(aws)


def test_the_lease_of_another_machine_is_taken_when_it_has_run_out(aws, monkeypatch):
    aws.put(f"work/shardtag-lease-{lease.Claim(int(time.time()), '0', 'far', 2**22 + 1, 'node-7.example').name}", b"")
    with pytest.raises(ShardtagError, match=r"on node-7\.example"):
        RemoteWorkDir(WORK, Files())
    let_pass(monkeypatch, lease.TERM_SECONDS)
    with open_work_dir(WORK, Files()):
        assert len(leases(aws)) == 1


def test_a_run_that_slept_goes_on_unless_it_was_taken_over(aws, monkeypatch):
    with open_work_dir(WORK, Files()) as sleeper:
        let_pass(monkeypatch, 1000)
        sleeper.write_checkpoint([b"first"])
        let_pass(monkeypatch, 2000)
        with open_work_dir(WORK, Files()) as heir:
            heir.write_checkpoint([b"second"])
            with pytest.raises(ShardtagError, match="has taken over"):
                sleeper.write_checkpoint([b"late"])
    assert [aws.get(key) for key in aws.objects()] == [b"second"]


def test_a_lease_is_renewed_during_a_long_epoch(aws, monkeypatch):
    monkeypatch.setattr(lease, "RENEWAL_SECONDS", 0.01)
    with open_work_dir(WORK, Files()):
        first = set(leases(aws))  # two, if a renewal is under way
        let_pass(monkeypatch, 200)
        wait_for(lambda: first.isdisjoint(leases(aws)))
        assert leases(aws)
    assert not leases(aws)


def test_a_directory_within_of_the_same_name_is_another(aws):
    with open_work_dir(f"{WORK}/work", Files()), open_work_dir(WORK, Files()):
        assert len(leases(aws)) == 2
