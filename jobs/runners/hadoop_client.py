"""Runs a job's client, and kills the job if standard input closes first: hadoop_client.py TAG HADOOP... -- JAR ARG...

The driver holds that input open, so the job ends with the driver even after kill -9.
"""

import contextlib
import os
import re
import signal
import subprocess
import sys
import threading

APPLICATIONS = ["org.apache.hadoop.yarn.client.cli.ApplicationCLI", "application"]
UNFINISHED = "NEW,NEW_SAVING,SUBMITTED,ACCEPTED,RUNNING"


def main(tag: str, hadoop: list[str], jar_arguments: list[str]) -> int:
    # A logger that HADOOP_OPTS sets would take the causes of failures from us. These options come after those.
    options = f"{os.environ.get('HADOOP_CLIENT_OPTS', '')} -Dhadoop.root.logger=INFO,console"
    client = subprocess.Popen(
        [*hadoop, "jar", *jar_arguments],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        env={**os.environ, "HADOOP_CLIENT_OPTS": options},
        start_new_session=True,  # the command may be a script around Java
    )
    assert client.stdout is not None
    logged: list[bytes] = []  # Hadoop before 2.9 cannot list by tag
    killing = threading.Lock()

    def yarn(*arguments: str) -> bytes:
        command = [*hadoop, *APPLICATIONS, *arguments]
        return subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True).stdout

    def tagged() -> list[bytes]:
        return re.findall(rb"(?m)^ *(application_\w+)", yarn("-list", "-appTags", tag, "-appStates", UNFINISHED))

    def kill_when_abandoned() -> None:
        os.read(0, 1)
        with killing:
            if client.poll() is not None:
                return
            # The client first, so that it submits nothing after we have looked.
            os.killpg(client.pid, signal.SIGKILL)
            for application in logged or tagged():
                yarn("-kill", application.decode())

    threading.Thread(target=kill_when_abandoned, daemon=True).start()
    for line in client.stdout:
        with contextlib.suppress(BrokenPipeError):
            os.write(1, line)
        logged += re.findall(rb"Submitted application (application_\w+)", line)
    status = client.wait()
    with killing:
        return status


if __name__ == "__main__":
    cut = sys.argv.index("--")
    sys.exit(main(sys.argv[1], sys.argv[2:cut], sys.argv[cut + 1 :]))
