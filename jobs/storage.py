"""Files wherever they are: on this machine, in S3, or on any file system that Hadoop knows."""

import os
import re
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from functools import partial
from typing import Any, BinaryIO, NamedTuple

from shardtag.corpus.errors import ShardtagError
from shardtag.corpus.sources import Source, expand_local, local_source
from shardtag.tasks.container import starts_as_ours
from shardtag.tasks.files import check_writable, is_special, read_file, replacing


def is_remote(path: str) -> bool:
    return re.match(r"[a-z][a-z0-9+.-]*://", path) is not None


class RemoteFile(NamedTuple):
    uri: str
    size: int


class Storage(ABC):
    """A remote file system. Each call may start a JVM, so each takes as many files as it can."""

    @abstractmethod
    def expand(self, pattern: str) -> list[RemoteFile]:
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
                from shardtag.jobs.s3 import S3

                self._storages[kind] = S3()
            else:
                from shardtag.jobs.hadoop_fs import HadoopFs

                self._storages[kind] = HadoopFs()
        return self._storages[kind]

    def source(self, path: str, encoding: str | None = None, format: str | None = None, size: int = 0) -> Source:
        if is_remote(path):
            return Source(path, partial(self.storage(path).open, path), encoding, format, size=size)
        return local_source(path, encoding, format)

    def sources(self, patterns: Iterable[str], encoding: str | None, format: str | None) -> list[Source]:
        found = [self.source(path, encoding, format, size) for each in patterns for path, size in self._expand(each)]
        return [replace(source, place=(number, len(found))) for number, source in enumerate(found, 1)]

    def _expand(self, pattern: str) -> Sequence[tuple[str, int]]:
        if not is_remote(pattern):
            return [(path, 0) for path in expand_local(pattern)]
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

    def check_replaceable(self, path: str) -> None:
        """A model may take the place of another, but `-o corpus/*` must not cost a file of the corpus."""
        exists = self.storage(path).expand(path) if is_remote(path) else os.path.isfile(path) and not is_special(path)
        if exists and not starts_as_ours(self.read(path, most=100)):
            raise ShardtagError(f"cannot write {path}: it exists and is no shardtag model; delete it, or name another")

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
