"""Files wherever they are: on this machine, in S3, or on any file system that Hadoop knows.

We do not use fsspec: it reaches HDFS through pyarrow and libhdfs and never through the `hadoop` command, its
replacement of a local file is not atomic (it writes in /tmp and copies), and s3fs pins botocore to a few releases.
"""

import os
import re
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any, BinaryIO

from shardtag.errors import ShardtagError
from shardtag.storage import local
from shardtag.storage.remote import FileInfo, Storage
from shardtag.storage.temporary import temporary_folder


def is_remote(path: str) -> bool:
    return re.match(r"[a-z][a-z0-9+.-]*://", path) is not None


class Files:
    """Reads and writes any path or URI. A runner passes in storages that are set up as mrjob.conf says."""

    def __init__(self, **storages: Storage) -> None:
        self._storages = storages

    def storage(self, uri: str) -> Storage:
        """The file system of a URI. Its module is imported only now, so local work needs no boto3."""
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
        """Open a file for reading, as a buffered binary stream. "-" is standard input."""
        if is_remote(path):
            return self.storage(path).open(path)
        return open(0, "rb", closefd=False) if path == "-" else open(path, "rb")

    def expand(self, pattern: str) -> list[FileInfo]:
        """The files that a path, a URI, a directory or a glob names, sorted. There is at least one."""
        if not is_remote(pattern):
            paths = local.expand_local(pattern)
            return [FileInfo(path, os.path.getsize(path) if os.path.isfile(path) else 0) for path in paths]
        if files := sorted(set(self.storage(pattern).expand(pattern))):
            return files
        raise ShardtagError(f"cannot read {pattern}: no such file")

    def read(self, path: str, most: int = -1) -> bytes:
        if not is_remote(path):
            return local.read_file(path, most)
        with self.storage(path).open(path) as stream:
            return bytes(stream.read(most))

    def check_writable(self, path: str) -> None:
        """Fail now, rather than after hours of work, if the file cannot be written."""
        if not is_remote(path):
            return local.check_writable(path)
        storage = self.storage(path)
        name = os.path.basename(path)
        if not name or any(os.path.basename(file.uri) != name for file in storage.expand(path)):
            raise ShardtagError(f"cannot write {path}: it is a directory")
        probe = f"{path}.probe{os.getpid()}"
        with self.replacing(probe):
            pass
        storage.remove([probe])

    def is_file(self, path: str) -> bool:
        """Whether a file is there that a new one would replace."""
        if is_remote(path):
            return bool(self.storage(path).expand(path))
        return os.path.isfile(path) and not local.is_special(path)

    @contextmanager
    def replacing(self, path: str, scratch: str | None = None) -> Iterator[BinaryIO]:
        """Open a file for writing, which takes the place of `path` once it is complete."""
        if not is_remote(path):
            with local.replacing(path, scratch) as file:
                yield file
            return
        with temporary_folder(scratch) as directory:
            copy = os.path.join(directory, "upload")
            with local.write_errors(copy), open(copy, "wb") as file:
                yield file
            self.storage(path).upload(copy, path)
