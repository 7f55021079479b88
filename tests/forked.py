"""Runs the command in a fork of a Python that has imported it already, since importing is most of a short run."""

import multiprocessing
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from shardtag.cli import main

_FORKS = multiprocessing.get_context("forkserver")
# Each fork imports the program that started the tests, which is pytest.
_COMMANDS = [f"shardtag.cli.{name}" for name in ("train", "predict", "eval", "check", "explain", "info")]
_FORKS.set_forkserver_preload(["pytest", *_COMMANDS, "shardtag.jobs.runners.simulated"])


def _read_at_start():
    return {name: value for name, value in os.environ.items() if name.startswith(("PYTHON", "SHARDTAG", "LC_", "LANG"))}


_USUAL = _read_at_start()


def can_fork():
    """A fork would not notice a change to the variables that are read as Python starts."""
    return _read_at_start() == _USUAL


def run_forked(arguments, stdin, cwd, timeout):
    (their_in, our_in), (our_out, their_out), (our_err, their_err) = (_FORKS.Pipe(duplex=False) for _ in range(3))
    with their_in, their_out, their_err:
        pipes = [their_in, their_out, their_err]
        process = _FORKS.Process(target=_start, args=(arguments, dict(os.environ), cwd or os.getcwd(), pipes))
        process.start()
    with ThreadPoolExecutor(3) as pool:
        written, out, err = pool.submit(_write, our_in, stdin), pool.submit(_read, our_out), pool.submit(_read, our_err)
        process.join(timeout)
        if process.is_alive():
            process.kill()
            raise subprocess.TimeoutExpired(arguments, timeout)
    written.result()
    return subprocess.CompletedProcess(arguments, process.exitcode, out.result(), err.result())


def _start(arguments, environment, cwd, pipes):
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(environment)
    for descriptor, pipe in enumerate(pipes):
        with pipe:
            os.dup2(pipe.fileno(), descriptor)
    sys.stdin = os.fdopen(0, encoding="utf-8")
    sys.stdout = os.fdopen(1, "w", encoding="utf-8")
    sys.argv = ["shardtag", *arguments]
    main()


def _write(pipe, text):
    with pipe, suppress(BrokenPipeError), open(pipe.fileno(), "w", encoding="utf-8", closefd=False) as stream:
        stream.write(text)


def _read(pipe):
    with pipe, open(pipe.fileno(), encoding="utf-8", closefd=False) as stream:
        return stream.read()
