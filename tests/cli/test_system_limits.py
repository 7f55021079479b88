import errno
import subprocess
import sys

import pytest

from shardtag.cli.limits import shortage


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_a_good_model_that_does_not_fit_in_memory_is_not_called_damaged(model):
    script = """if True:
        import resource, shardtag.cli.info, shardtag.tasks.model
        size = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (size + (200 << 20),) * 2)
        shardtag.tasks.model.CompactTables = lambda forms: bytearray(1 << 30)  # as a large model would
        shardtag.cli.main()
    """
    result = subprocess.run([sys.executable, "-c", script, "info", model], capture_output=True, text=True)
    assert result.stderr.startswith("shardtag: error: out of memory under ulimit -v ")


def test_only_what_the_system_refuses_is_a_shortage():
    assert shortage(RuntimeError("can't start new thread")).startswith("cannot start a thread")
    assert shortage(OSError(errno.ENOMEM, "")).startswith("out of memory")
    assert [shortage(error) for error in (RuntimeError("x"), ImportError("x"), OSError(errno.EIO, ""))] == [None] * 3
