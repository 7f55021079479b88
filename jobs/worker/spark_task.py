"""What a task on Spark runs: a job's mapper or reducer, over one partition of keys and packed values."""

import fcntl
import glob
import io
import itertools
import json
import os
import pkgutil
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

from shardtag.errors import ShardtagError
from shardtag.jobs.worker.job import Job
from shardtag.jobs.worker.launcher import ERROR_START
from shardtag.storage.local import Bytes, exclusive_lock, mapped
from shardtag.tasks.container import pack, unpack

Packed = tuple[str, bytes]


class Orders(NamedTuple):
    """A step, as it travels to the tasks."""

    id: str
    job: str  # as module:name
    files: dict[str, Any]  # a Spark broadcast for each of the job's file options
    modules: dict[str, bytes]  # the user's Python that tasks import, by the names of its files


def packed(key: str, value: Any) -> Packed:
    return key, b"".join(pack("record", value, level=1))


def unpacked(data: bytes) -> Any:
    return unpack("record", data, "a record")


def map_partition(orders: tuple[Any, ...], records: Iterator[Packed]) -> Iterator[Packed]:
    with _job(Orders(*orders)) as job:
        yield from itertools.starmap(packed, job.map_all((key, unpacked(value)) for key, value in records))


def map_file(orders: tuple[Any, ...], records: Iterator[Packed]) -> Iterator[Packed]:
    """Map one entry of a manifest, as `map_partition` does. If it has no location, the file's bytes follow it."""
    index, data = next(records)
    entry = unpacked(data)
    with _job(Orders(*orders)) as job, tempfile.NamedTemporaryFile(dir=_local_directory()) as copy:
        copy.writelines(piece for _, piece in records)
        copy.flush()
        entry["location"] = entry["location"] or copy.name
        yield from itertools.starmap(packed, job.map_all(iter([(index, entry)])))


def reduce_partition(orders: tuple[Any, ...], groups: Iterator[tuple[str, Iterable[bytes]]]) -> Iterator[Packed]:
    with _job(Orders(*orders)) as job:
        for key, values in groups:
            yield from itertools.starmap(packed, job.reduce(key, map(unpacked, values)))
        job.reducer_final()


@contextmanager
def _job(orders: Orders) -> Iterator[Job]:
    job = pkgutil.resolve_name(orders.job)([])
    job.sandbox(stderr=io.BytesIO())  # Spark has no use for Hadoop's counters
    job.cores = import_module("pyspark").TaskContext.get().cpus()
    try:
        with _step_directory(orders.id) as job.node_directory, _importable(orders.modules):
            job.given_files = {name: _shared(job.node_directory, name, each) for name, each in orders.files.items()}
            yield job
    except ShardtagError as error:
        if isinstance(error.__context__, ImportError):
            raise error.__context__ from None  # our advice is for the driver; `Executors` has that for an executor
        raise RuntimeError(ERROR_START + json.dumps(error.message)) from None


@contextmanager
def _importable(modules: dict[str, bytes]) -> Iterator[None]:
    """Make the user's files importable. Spark's `addPyFile` would keep a file's first text for the whole session."""
    with tempfile.TemporaryDirectory(dir=_local_directory()) as folder:
        for name, source in modules.items():
            Path(folder, name).write_bytes(source)
            sys.modules.pop(name.partition(".")[0], None)
        sys.path.insert(0, folder)
        try:
            yield
        finally:
            sys.path.remove(folder)


@contextmanager
def _step_directory(step: str) -> Iterator[str]:
    """Give the directory that a step's tasks on this executor share. Other steps' go, unless they are in use."""
    directory = os.path.join(_local_directory(), f"shardtag-{step}")
    with ExitStack() as held:
        with exclusive_lock(_local_directory()):
            os.makedirs(directory, exist_ok=True)
            fcntl.flock(held.enter_context(open(os.path.join(directory, "lock"), "w+")), fcntl.LOCK_SH)
            for lock_path in glob.glob(os.path.join(glob.escape(_local_directory()), "shardtag-*", "lock")):
                with suppress(BlockingIOError), open(lock_path, "w+") as lock:
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    shutil.rmtree(os.path.dirname(lock_path))
        yield directory


def _shared(directory: str, name: str, broadcast: Any) -> Bytes:
    """Put a broadcast's bytes in a file that all of an executor's workers map."""
    path = os.path.join(directory, name)
    with suppress(FileNotFoundError), open(path, "rb") as file:
        return mapped(file)
    with tempfile.NamedTemporaryFile(dir=directory) as new:
        new.write(broadcast.value)
        new.flush()
        with suppress(FileExistsError):
            os.link(new.name, path)
        return mapped(new)


def _local_directory() -> str:
    """Return the executor's local directory, which Spark deletes with the executor."""
    return os.environ["SPARK_LOCAL_DIRS"].split(",")[0]
