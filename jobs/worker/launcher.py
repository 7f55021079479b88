"""The script that a cluster task starts with: launcher.py [the task's arguments] --launch=BUILD,JOB,ERRORS_URI.

A node's logs are hard to reach. So a task whose error no retry can mend succeeds with that error as its output.
After any other it fails, and leaves the error under ERRORS_URI: only Hadoop knows whether it will try again, since
an attempt's number also counts those that were pre-empted, and jumps by 1,000 when the application master restarts.

This file must run on any Python 3, also where shardtag is missing.
"""

import binascii
import gc
import importlib
import os
import platform
import sys
import traceback
from urllib.parse import unquote

ERROR_KEY = "!error"  # sorts first, so that a reducer has passed it on before its own work can fail
ERROR_START = "shardtag: error: "  # then a message as JSON, which the driver can find in Spark's report of a failure
# By default a JVM reserves 1.2 GB for classes and code, and threads for every core, all of which YARN counts.
SMALL_JVM = (
    "-XX:+IgnoreUnrecognizedVMOptions -XX:CompressedClassSpaceSize=64m -XX:ReservedCodeCacheSize=48m"
    " -XX:ActiveProcessorCount=2"
)


def main(build: str, job: str, errors: str) -> None:
    gc.set_threshold(100000)  # as the command does; imports alone would start the collector a hundred times
    # For the `hadoop` command that a task may start. Streaming would cut these options at their spaces.
    os.environ["HADOOP_CLIENT_OPTS"] = SMALL_JVM + " " + os.environ.get("HADOOP_CLIENT_OPTS", "")
    # Without Kerberos a task may run under YARN's own account, to which the job's private files are closed.
    if "mapreduce_job_user_name" in os.environ:
        os.environ.setdefault("HADOOP_USER_NAME", os.environ["mapreduce_job_user_name"])
    try:
        from shardtag.errors import LastingError, ShardtagError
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
    except LastingError as error:
        report(error.message)
    except ShardtagError as error:
        leave(error.message, unquote(errors))
        raise
    except Exception:
        leave("a task failed on " + platform.node() + ":\n" + traceback.format_exc(), unquote(errors))
        raise


def leave(message: str, directory: str) -> None:
    from shardtag.storage.files import Files

    with Files().replacing(directory + "/" + os.environ["mapreduce_task_id"]) as file:
        file.write(message.encode("utf-8", "replace"))


def report(message: str) -> None:
    print(message, file=sys.stderr)
    # Hadoop fails a task that leaves input unread.
    for line in sys.stdin.buffer:
        if line.startswith(ERROR_KEY.encode()):
            sys.stdout.buffer.write(line)
    sys.stdout.buffer.write(ERROR_KEY.encode() + b"\t" + binascii.b2a_base64(message.encode("utf-8", "replace")))


if __name__ == "__main__":
    main(*sys.argv.pop().partition("=")[2].split(","))
