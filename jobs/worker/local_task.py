"""The script behind the local runner's tasks. It imports shardtag once, and forks a process for each task.

Starting Python anew would take half the time of a short task. A task dies with the driver, and so does this server.
"""

import gc
import json
import os
import pkgutil
import socket
import sys
import threading
from multiprocessing.connection import Connection
from multiprocessing.reduction import recvfds
from typing import NamedTuple, NoReturn

from shardtag.errors import ShardtagError
from shardtag.storage.temporary import NO_ROOM

CHANNEL = "SHARDTAG_CHANNEL"  # holds the descriptor of a socket to the driver
ERROR_PREFIX = "shardtag: error: "
NO_ROOM_STATUS = 100  # and the next two: on a full disk, the log could not take a message
DESCRIPTORS = 4  # that follow a request: the three standard streams, and a lifeline


class Request(NamedTuple):
    job: str  # its class, as module:name
    arguments: list[str]
    directory: str
    variables: dict[str, str]  # of the environment, where they differ from those that the server was started with


def serve(channel: socket.socket) -> None:
    """Run one task at a time, and answer with its exit status."""
    from shardtag.tasks.registry import TASKS, task_class

    list(map(task_class, TASKS))
    messages = Connection(os.dup(channel.fileno()))
    while True:
        try:
            request = Request(*json.loads(messages.recv_bytes()))
            descriptors = recvfds(channel, DESCRIPTORS)
        except (EOFError, ConnectionError):
            return
        pkgutil.resolve_name(request.job)
        if not (pid := os.fork()):
            messages.close()
            channel.close()
            become_task(request, descriptors)
        list(map(os.close, descriptors))
        _, status = os.waitpid(pid, 0)
        messages.send_bytes(str(os.waitstatus_to_exitcode(status)).encode())


def become_task(request: Request, descriptors: list[int]) -> NoReturn:
    *streams, lifeline = descriptors
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
    os.chdir(request.directory)
    os.environ.update(request.variables)
    sys.argv[1:] = request.arguments
    threading.Thread(target=die_with_driver, args=(lifeline,), daemon=True).start()
    try:
        run_job(request.job)
    except OSError as error:
        if error.errno not in NO_ROOM:
            raise
        os._exit(NO_ROOM_STATUS + NO_ROOM.index(error.errno))
    sys.stderr.flush()
    os._exit(0)  # taking all the modules apart would be much of a short task


def die_with_driver(lifeline: int) -> None:
    # The driver holds the other end of the pipe and never writes, so the read ends only when the driver does.
    os.read(lifeline, 1)
    os._exit(1)


def run_job(name: str) -> None:
    try:
        pkgutil.resolve_name(name).run()
        sys.stdout.flush()
    except ShardtagError as error:
        # In UTF-8 whatever the locale, so that the marks of options reach the driver.
        sys.stderr.buffer.write(f"{ERROR_PREFIX}{error.message}\n".encode(errors="backslashreplace"))
        sys.stderr.flush()
        sys.exit(1)


if __name__ == "__main__":
    gc.set_threshold(100_000)  # as the command does; imports alone would start the collector a hundred times
    serve(socket.socket(fileno=int(os.environ[CHANNEL])))
    os._exit(0)
