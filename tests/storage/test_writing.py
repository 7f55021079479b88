"""A file appears whole or not at all, and a write that fails names it."""

import concurrent.futures
import os
import resource
import subprocess

import pytest
from helpers import command, fail, succeed, wait_for

import shardtag


def test_threads_that_save_under_like_names_keep_their_own_models(segmenter, labeller, tmp_path):
    models = {tmp_path / f"{'m' * 60}{number}": (segmenter, labeller)[number % 2] for number in range(40)}
    with concurrent.futures.ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda path: models[path].save(path), models))
    assert {path: shardtag.load(path).info() for path in tmp_path.iterdir()} == {p: m.info() for p, m in models.items()}


@pytest.mark.parametrize("runner", ["threads", "local"])
def test_a_write_that_fails_names_its_file(slow, runner, corpus, tmp_path):
    def little_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (30_000, 30_000))

    arguments = command("train", "segtag", corpus, "-o", tmp_path / "model", "-r", runner)
    said = subprocess.run(arguments, preexec_fn=little_room, capture_output=True, text=True).stderr
    assert f"cannot write scratch files in {tmp_path}" in said
    assert "Traceback" not in said


def test_a_full_history_and_a_closed_output_are_named(model, corpus, tmp_path):
    assert "cannot write /dev/full" in fail("train", "segtag", corpus, "-o", tmp_path / "m", "--history", "/dev/full")
    closed = subprocess.run(
        command("predict", model, corpus), preexec_fn=lambda: os.close(1), stderr=subprocess.PIPE, text=True
    )
    assert "cannot write standard output: it is closed" in closed.stderr


def test_a_killed_prediction_leaves_nothing_for_good(slow, model, tmp_path):
    (scratch := tmp_path / "scratch").mkdir()
    arguments = ["predict", model, "--out", tmp_path / "out", "-r", "inline"]
    with subprocess.Popen(
        command(*arguments), stdin=subprocess.PIPE, env=os.environ | {"TMPDIR": str(scratch)}
    ) as process:
        wait_for(lambda: list(scratch.glob("shardtag-*")))  # not the file with which tempfile tries a folder
        process.kill()
    succeed(*arguments, stdin="我\n", env={"TMPDIR": str(scratch)})
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["out", "scratch"]
