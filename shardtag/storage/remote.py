"""The interface of a remote file system, which s3.py and hadoop_fs.py implement."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any, NamedTuple

HADOOP_BIN = "SHARDTAG_HADOOP_BIN"  # tells the tasks of a Hadoop job where the driver found that command


class FileInfo(NamedTuple):
    uri: str
    size: int


class Storage(ABC):
    """A remote file system. Each call may start a JVM, so each takes as many files as it can."""

    @abstractmethod
    def expand(self, pattern: str) -> list[FileInfo]:
        """Return the files that a URI, a directory or a glob names, without hidden ones. There may be none."""

    @abstractmethod
    def names(self, directory: str, prefix: str) -> list[str]:
        """Return the names with this prefix of the files and folders right in a directory. No folder is looked into."""

    @abstractmethod
    def open(self, uri: str) -> AbstractContextManager[Any]:
        """Open a file for reading, as a buffered binary stream."""

    @abstractmethod
    def upload(self, path: str, uri: str, private: bool = False) -> None:
        """Copy a file or a directory of files to `uri`, making its parents. A file appears whole.

        Where files have modes, one that is replaced keeps its own. With `private`, all is made for its owner alone.
        """

    @abstractmethod
    def download(self, uri: str, directory: str) -> None:
        """Copy a remote directory's files into a new local one."""

    @abstractmethod
    def download_files(self, uris: Sequence[str], directory: str) -> None:
        """Copy files, under their own names, into a local directory that exists."""

    @abstractmethod
    def remove(self, uris: Sequence[str]) -> None:
        """Delete files and directories, if they exist."""

    def remove_if_empty(self, directory: str) -> None:  # noqa: B027
        """Delete an empty directory, on file systems in which a directory outlives its files."""
