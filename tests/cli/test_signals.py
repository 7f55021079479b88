import signal
import subprocess
import sys
import time

import pytest
from helpers import as_conllu, command, write_lines

# The signal comes just as a Condition has taken its lock, and the program then waits for ever.
PROGRAM = """
import ctypes, functools, operator, signal, threading
from shardtag.cli.signals import Interrupted, raise_on_signals

class Lock:
    acquire = release = locked = None
    __enter__ = staticmethod(functools.partial(signal.raise_signal, signal.SIGTERM))
    __exit__ = staticmethod(lambda *_: print("released"))

raise_on_signals()
never = threading.Event()
taken = threading.Lock()
taken.acquire()
try:
    with threading.Condition(Lock()):
        {wait}
except Interrupted as interruption:
    print(interruption.number)
"""
# As on a busy machine, the next signal comes after Python last looked for one, and before the wait begins.
LATE_WAIT = "list(map(operator.methodcaller('__call__'), [ctypes.CDLL(None).pause, taken.acquire]))"


@pytest.mark.parametrize("wait", ["never.wait()", LATE_WAIT], ids=["at once", "late"])
def test_a_signal_leaves_no_lock_held_and_still_ends_a_wait(wait):
    program = PROGRAM.format(wait=wait)
    assert subprocess.check_output([sys.executable, "-c", program], timeout=60, text=True) == "released\n15\n"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_a_search_that_would_take_hours(slow, number, tmp_path):
    tree = [(f"w{i}", "X", i, "dep") for i in range(300)]
    trees = write_lines(tmp_path / "trees", as_conllu([tree] * 400))
    arguments = command(
        "train", "parse", trees, "--beam", 10_000, "--gold-tags", "--update", "standard", "-o", tmp_path / "model"
    )
    with subprocess.Popen(arguments, stderr=subprocess.PIPE, text=True) as process:
        try:
            process.stderr.readline()
            time.sleep(2)
            for _ in range(3):
                process.send_signal(number)
            _, said = process.communicate(timeout=30)
        finally:
            process.kill()
    assert process.returncode == 128 + number
    assert said.splitlines()[-1].startswith(f"shardtag: stopped by {number.name}")
    assert "Traceback" not in said
