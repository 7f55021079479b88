"""The script that a cluster task starts with: launcher.py [the task's arguments] --launch=BUILD,JOB.

A node's logs are hard to reach, so a task that has failed for good succeeds with its error as its output,
and the driver reports that. This file must run on any Python 3, also where shardtag is missing.
"""

import binascii
import importlib
import os
import platform
import sys
import traceback

ERROR_KEY = "!error"  # sorts first, so that a reducer has passed it on before its own work can fail


def main(build: str, job: str) -> None:
    try:
        from shardtag.errors import DataError, ShardtagError
        from shardtag.version import build_id

        if build_id() != build:
            raise ImportError("it is version " + build_id() + ", and the driver is " + build)
        module, _, name = job.partition(":")
        job_class = getattr(importlib.import_module(module), name)
    except Exception as error:
        where = platform.node() + " (" + platform.machine() + ", Python " + platform.python_version() + ")"
        report("shardtag cannot run on " + where + ": " + str(error) + "; install the driver's, or use a bundle")
        return
    try:
        job_class.run()
    except ShardtagError as error:
        if not isinstance(error, DataError) and not is_last_attempt():
            raise
        report(error.message)
    except Exception:
        if not is_last_attempt():
            raise
        report("a task failed on " + platform.node() + ":\n" + traceback.format_exc())


def is_last_attempt() -> bool:
    attempt = os.environ.get("mapreduce_task_attempt_id", "_0").rpartition("_")[2]
    kind = "map" if "--mapper" in sys.argv else "reduce"
    return int(attempt) + 1 >= int(os.environ.get("mapreduce_" + kind + "_maxattempts", "1"))


def report(message: str) -> None:
    print(message, file=sys.stderr)
    # Hadoop fails a task that leaves input unread.
    for line in sys.stdin.buffer:
        if line.startswith(ERROR_KEY.encode()):
            sys.stdout.buffer.write(line)
    sys.stdout.buffer.write(ERROR_KEY.encode() + b"\t" + binascii.b2a_base64(message.encode("utf-8", "replace")))


if __name__ == "__main__":
    main(*sys.argv.pop().partition("=")[2].split(","))
