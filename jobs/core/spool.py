"""Records in a temporary file, for what grows with the corpus while memory must not."""

import os
import tempfile
import threading
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from shardtag.tasks.container import pack, unpack


class Spool:
    """Numbered lists of anything that a container holds. Threads may add and read side by side."""

    def __init__(self, directory: str, compression: int = 0) -> None:
        self._file = tempfile.TemporaryFile(dir=directory)  # noqa: SIM115
        self._compression = compression
        self._extents: dict[int, list[range]] = defaultdict(list)
        self._lock = threading.Lock()

    def add(self, number: int, record: Any) -> None:
        pieces = pack("record", record, self._compression)
        with self._lock:
            start = self._file.tell()
            self._file.writelines(pieces)
            self._file.flush()
            self._extents[number].append(range(start, self._file.tell()))

    def read(self, number: int) -> Iterator[Any]:
        for extent in self._extents[number]:
            yield unpack("record", os.pread(self._file.fileno(), len(extent), extent.start), "a scratch file")

    def close(self) -> None:
        self._file.close()
