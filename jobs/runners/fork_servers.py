"""The processes from which the local runner's tasks are forked. jobs/worker/local_task.py is their side."""

import json
import os
import socket
import subprocess
from collections.abc import Sequence
from multiprocessing.connection import Connection
from multiprocessing.reduction import sendfds

from shardtag.jobs.worker.local_task import CHANNEL, Request


class ForkServer:
    """A process that forks one task at a time. It starts with its first task's directory, environment and log."""

    def __init__(self, command: Sequence[str], directory: str, variables: dict[str, str], log: int) -> None:
        self._variables = variables
        self._channel, theirs = socket.socketpair()
        self._messages = Connection(os.dup(self._channel.fileno()))
        with theirs:
            self._process = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                cwd=directory,
                env={**variables, CHANNEL: str(theirs.fileno())},
                pass_fds=[theirs.fileno()],
            )

    def run(self, request: Request, descriptors: list[int]) -> int:
        """Return a task's exit status, or the server's own if it has died."""
        changed = {name: value for name, value in request.variables.items() if self._variables.get(name) != value}
        try:
            self._messages.send_bytes(json.dumps(request._replace(variables=changed)).encode())
            sendfds(self._channel, descriptors)
            return int(self._messages.recv_bytes())
        except (EOFError, ConnectionError):
            return self._process.wait()

    def close(self) -> None:
        self._messages.close()
        self._channel.close()
        self._process.wait()
