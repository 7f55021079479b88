"""The files in which a training keeps its tables, so that no process need hold a whole one.

They lie in the work directory. Each is written once, under a name of its own, by one task or by the driver. So a
task that runs twice cannot spoil a file: only the names that the successful attempt reports are ever read.
"""

import os
import tempfile
import threading
import uuid
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from typing import Any, BinaryIO, NamedTuple

from shardtag.errors import ShardtagError
from shardtag.storage.files import Files
from shardtag.storage.local import exclusive_lock, mapped, write_errors
from shardtag.tasks.container import pack, unpack

PREFIX = "shardtag-blocks-"


class Extent(NamedTuple):
    """Where one block lies."""

    file: str
    start: int
    size: int


class BlockFiles:
    """The files in a local directory. If they belong in a `remote` one, this holds the copies that it has needed."""

    def __init__(self, directory: str, remote: str | None = None, files: Files | None = None) -> None:
        self.directory = directory
        self.remote = remote
        self._files = files or Files()

    def path(self, name: str) -> str:
        return os.path.join(self.directory, name)

    def fetch(self, names: Iterable[str]) -> None:
        """Download those files that are not here yet. Ask for many at once, since each call may start a JVM."""
        if not self.remote:
            return
        missing = {name for name in names if not os.path.exists(self.path(name))}
        if not missing:
            return
        # The tasks on a node share the directory, and one download serves them all.
        with exclusive_lock(self.directory), tempfile.TemporaryDirectory(dir=self.directory) as arriving:
            if uris := [f"{self.remote}/{name}" for name in sorted(missing) if not os.path.exists(self.path(name))]:
                self._files.storage(self.remote).download_files(uris, arriving)
            for name in os.listdir(arriving):
                os.rename(os.path.join(arriving, name), self.path(name))

    def publish(self, name: str) -> None:
        if self.remote:
            self._files.storage(self.remote).upload(self.path(name), f"{self.remote}/{name}", private=True)

    def linked_in(self, directory: str, names: Collection[str]) -> "BlockFiles":
        """Return some of the files as those of a scratch directory, where new ones stay on this machine."""
        self.fetch(names)
        for name in names:
            os.symlink(self.path(name), os.path.join(directory, name))
        return BlockFiles(directory)

    def remove_copies(self, names: Iterable[str]) -> None:
        """Delete files from the local directory."""
        for name in names:
            with suppress(FileNotFoundError):
                os.remove(self.path(name))

    def read(self, extent: Extent) -> Any:
        name = f"the block at byte {extent.start:,} of {self.remote or self.directory}/{extent.file}"
        data = self.contents(extent.file)[extent.start : extent.start + extent.size]
        if len(data) < extent.size:
            raise ShardtagError(f"{name} is truncated")
        return unpack("block", data, name)

    def contents(self, name: str) -> memoryview:
        """Map a file. Only the pages that are read take memory, and only until the last use of them."""
        self.fetch([name])
        try:
            with open(self.path(name), "rb") as file:
                return mapped(file) if os.fstat(file.fileno()).st_size else memoryview(b"")
        except OSError as error:
            raise ShardtagError(f"cannot read the blocks in {self.path(name)}: {error.strerror}") from None


class CarriedBlockFiles(BlockFiles):
    """The files of a `directory` that a task cannot reach, whose contents have come with its job."""

    def __init__(self, directory: str, contents: Mapping[str, Any]) -> None:
        super().__init__(directory)
        self._contents = contents

    def contents(self, name: str) -> memoryview:
        return memoryview(self._contents[name])


class BlockWriter:
    """Adds blocks to one new file, from any threads. They can be read once it is closed."""

    def __init__(self, files: BlockFiles) -> None:
        self._files = files
        self._name = PREFIX + uuid.uuid4().hex
        self._path = files.path(self._name)
        self._file: BinaryIO | None = None
        self._lock = threading.Lock()

    def add(self, content: Any) -> Extent:
        pieces = pack("block", content)
        with self._lock, write_errors(self._path):
            if self._file is None:
                self._file = os.fdopen(os.open(self._path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb")
            start = self._file.tell()
            self._file.writelines(pieces)
            return Extent(self._name, start, self._file.tell() - start)

    def close(self, publish: bool = True) -> None:
        if self._file is not None:
            with self._lock, write_errors(self._path):
                self._file.close()
            if publish:
                self._files.publish(self._name)

    def __enter__(self) -> "BlockWriter":
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        self.close(publish=error is None)
