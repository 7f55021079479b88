"""The script that a task of the local runner starts with. It runs a job, and dies with the driver."""

import gc
import os
import pkgutil
import sys
import threading

from shardtag.errors import ShardtagError
from shardtag.storage.temporary import NO_ROOM

JOB = "SHARDTAG_JOB"  # holds the job's class, as module:name
LIFELINE = "SHARDTAG_LIFELINE"  # holds a pipe's descriptor
ERROR_PREFIX = "shardtag: error: "
NO_ROOM_STATUS = 100  # and the next two: on a full disk, the log could not take a message


def die_with_driver() -> None:
    # The driver holds the other end of the pipe and never writes, so the read ends only when the driver does.
    os.read(int(os.environ[LIFELINE]), 1)
    os._exit(1)


def run_job() -> None:
    try:
        pkgutil.resolve_name(os.environ[JOB]).run()
        sys.stdout.flush()
    except ShardtagError as error:
        # In UTF-8 whatever the locale, so that the marks of options reach the driver.
        sys.stderr.buffer.write(f"{ERROR_PREFIX}{error.message}\n".encode(errors="backslashreplace"))
        sys.stderr.flush()
        sys.exit(1)


if __name__ == "__main__":
    gc.set_threshold(100_000)  # as the command does; imports alone would start the collector a hundred times
    threading.Thread(target=die_with_driver, daemon=True).start()
    try:
        run_job()
    except OSError as error:
        if error.errno not in NO_ROOM:
            raise
        os._exit(NO_ROOM_STATUS + NO_ROOM.index(error.errno))
    sys.stderr.flush()
    os._exit(0)  # taking all the modules apart would be a tenth of a short task
