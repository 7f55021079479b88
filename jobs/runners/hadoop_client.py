"""Runs one job's client, and kills the job if standard input closes first: hadoop_client.py HADOOP... -- JAR ARG...

The driver holds that input open, so the job ends with the driver even after kill -9.
"""

import contextlib
import os
import re
import subprocess
import sys
import threading

SUBMISSION_SECONDS = 60


def main(hadoop: list[str], jar_arguments: list[str]) -> int:
    client = subprocess.Popen(
        [*hadoop, "jar", *jar_arguments], stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    )
    assert client.stdout is not None
    application: list[str] = []
    submitted = threading.Event()
    killing = threading.Lock()

    def kill_when_abandoned() -> None:
        os.read(0, 1)
        # A job that is being submitted would outlive its client.
        submitted.wait(SUBMISSION_SECONDS)
        with killing:
            if client.poll() is None and application:
                kill = ["org.apache.hadoop.yarn.client.cli.ApplicationCLI", "application", "-kill", application[0]]
                subprocess.run([*hadoop, *kill], stdin=subprocess.DEVNULL, capture_output=True)
            client.kill()

    threading.Thread(target=kill_when_abandoned, daemon=True).start()
    for line in client.stdout:
        with contextlib.suppress(BrokenPipeError):
            os.write(1, line)
        if found := re.search(rb"Submitted application (application_\w+)", line):
            application.append(found[1].decode())
            submitted.set()
    status = client.wait()
    with killing:
        return status


if __name__ == "__main__":
    cut = sys.argv.index("--")
    sys.exit(main(sys.argv[1:cut], sys.argv[cut + 1 :]))
