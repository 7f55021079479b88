"""Files wherever they are: on this machine, in S3, or on any file system that Hadoop knows."""

import os
import re
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any, BinaryIO, NamedTuple

from shardtag.errors import ShardtagError
from shardtag.storage.local import check_writable, expand_local, is_special, read_file, replacing


def is_remote(path: str) -> bool:
    return re.match(r"[a-z][a-z0-9+.-]*://", path) is not None


class FileInfo(NamedTuple):
    uri: str
    size: int


class Storage(ABC):
    """A remote file system. Each call may start a JVM, so each takes as many files as it can."""

    @abstractmethod
    def expand(self, pattern: str) -> list[FileInfo]:
        """The files that a URI, a directory or a glob names, without hidden ones. There may be none."""

    @abstractmethod
    def open(self, uri: str) -> AbstractContextManager[Any]:
        """A buffered binary stream."""

    @abstractmethod
    def upload(self, path: str, uri: str) -> None:
        """Copy a file or a directory of files to `uri`, making its parents. A file appears whole."""

    @abstractmethod
    def download(self, uri: str, directory: str) -> None:
        """Copy a remote directory's files into a new local one."""

    @abstractmethod
    def remove(self, uris: Sequence[str]) -> None:
        """Delete files and directories, if they exist."""

    def remove_if_empty(self, directory: str) -> None:  # noqa: B027
        """For file systems in which a directory outlives its files."""


class Files:
    """Any path or URI. Runners put in storages that are set up as mrjob.conf says."""

    def __init__(self, **storages: Storage) -> None:
        self._storages = storages

    def storage(self, uri: str) -> Storage:
        kind = "s3" if uri.startswith("s3://") else "hadoop"
        if kind not in self._storages:
            if kind == "s3":
                from shardtag.storage.s3 import S3

                self._storages[kind] = S3()
            else:
                from shardtag.storage.hadoop_fs import HadoopFs

                self._storages[kind] = HadoopFs()
        return self._storages[kind]

    def open(self, path: str) -> AbstractContextManager[Any]:
        """A buffered binary stream. "-" is standard input."""
        if is_remote(path):
            return self.storage(path).open(path)
        return open(0, "rb", closefd=False) if path == "-" else open(path, "rb")

    def expand(self, pattern: str) -> list[FileInfo]:
        """The files that a path, a URI, a directory or a glob names, sorted. There is at least one."""
        if not is_remote(pattern):
            return [FileInfo(p, os.path.getsize(p) if os.path.isfile(p) else 0) for p in expand_local(pattern)]
        if files := sorted(set(self.storage(pattern).expand(pattern))):
            return files
        raise ShardtagError(f"cannot read {pattern}: no such file")

    def read(self, path: str, most: int = -1) -> bytes:
        if not is_remote(path):
            return read_file(path, most)
        with self.storage(path).open(path) as stream:
            return bytes(stream.read(most))

    def check_writable(self, path: str) -> None:
        if not is_remote(path):
            check_writable(path)
        elif path.endswith("/") or any(
            not file.uri.endswith(f"/{os.path.basename(path)}") for file in self.storage(path).expand(path)
        ):
            raise ShardtagError(f"cannot write {path}: it is a directory")
        else:
            with self.replacing(probe := f"{path}.probe{os.getpid()}"):
                pass
            self.storage(path).remove([probe])

    def is_file(self, path: str) -> bool:
        """Whether a file is there that a new one would replace."""
        return (
            bool(self.storage(path).expand(path)) if is_remote(path) else os.path.isfile(path) and not is_special(path)
        )

    @contextmanager
    def replacing(self, path: str, scratch: str | None = None) -> Iterator[BinaryIO]:
        """A file that takes the place of `path` once it is complete."""
        if not is_remote(path):
            with replacing(path, scratch) as file:
                yield file
            return
        with tempfile.TemporaryDirectory(dir=scratch) as directory:
            with open(local := os.path.join(directory, "upload"), "wb") as file:
                yield file
            self.storage(path).upload(local, path)

    def writing_into(self, directory: str, name: str) -> AbstractContextManager[BinaryIO]:
        if not is_remote(directory):
            os.makedirs(directory, exist_ok=True)
        return self.replacing(f"{directory.rstrip('/')}/{name}")
