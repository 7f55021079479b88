"""Keeps the shards' changes until they are mixed: the first in memory, and the rest in a temporary file."""

import os
import tempfile
import threading
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from shardtag.features.table import Table
from shardtag.jobs.core.map_and_mix import ShardBlock
from shardtag.jobs.core.passes import Report

MOST_HELD_BYTES = 48 << 20


class _Spilled(NamedTuple):
    """Where the arrays of a ShardBlock lie."""

    shard: int
    report: Report
    names: list[str]
    start: int
    layout: list[tuple[np.dtype[Any], int]]  # each array's type and bytes


class ChangeFile:
    """A file of bare arrays. There are shards times blocks of them, too many to pack each in a container."""

    def __init__(self, directory: str, blocks: int) -> None:
        self._file = tempfile.TemporaryFile(dir=directory)  # noqa: SIM115
        self._spilled: list[list[_Spilled]] = [[] for _ in range(blocks)]
        self._held: list[list[ShardBlock]] = []
        self._bytes = 0
        self._lock = threading.Lock()

    def add(self, parts: list[ShardBlock]) -> None:
        with self._lock:
            self._bytes += sum(part.changes.nbytes for part in parts)
            if self._bytes <= MOST_HELD_BYTES:
                self._held.append(parts)
                return
            for spilled, part in zip(self._spilled, parts, strict=True):
                arrays = _arrays_of(part.changes)
                layout = [(array.dtype, array.nbytes) for array in arrays]
                spilled.append(_Spilled(part.shard, part.report, list(part.changes.arrays), self._file.tell(), layout))
                self._file.write(b"".join(array.data for array in arrays))
            self._file.flush()

    def read(self, block: int) -> Iterator[ShardBlock]:
        yield from (parts[block] for parts in self._held)
        for shard, report, names, start, layout in self._spilled[block]:
            data = memoryview(os.pread(self._file.fileno(), sum(size for _, size in layout), start))
            arrays = []
            for dtype, size in layout:
                arrays.append(np.frombuffer(data[:size], dtype))
                data = data[size:]
            keys, *values, sizes, labels = arrays
            yield ShardBlock(shard, report, Table(keys, sizes, labels, dict(zip(names, values, strict=True))))

    def close(self) -> None:
        self._file.close()


def _arrays_of(table: Table) -> list[NDArray[Any]]:
    """Return a table's arrays, the widest first, so that each is aligned when it is read back."""
    return [table.keys, *table.arrays.values(), table.sizes, table.labels]
