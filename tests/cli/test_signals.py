import subprocess
import sys

# The signal comes just as a Condition has taken its lock, and the program then waits for ever.
PROGRAM = """
import functools, signal, threading
from shardtag.cli.signals import Interrupted, raise_on_signals

class Lock:
    acquire = release = locked = None
    __enter__ = staticmethod(functools.partial(signal.raise_signal, signal.SIGTERM))
    __exit__ = staticmethod(lambda *_: print("released"))

raise_on_signals()
never = threading.Event()
try:
    with threading.Condition(Lock()):
        never.wait()
except Interrupted as interruption:
    print(interruption.number)
"""


def test_a_signal_leaves_no_lock_held_and_still_ends_a_wait():
    assert subprocess.check_output([sys.executable, "-c", PROGRAM], timeout=60, text=True) == "released\n15\n"
