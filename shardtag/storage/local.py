"""Local files: finding them, and writing them so that they appear whole or not at all."""

import errno
import glob
import mmap
import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import IO, BinaryIO

from shardtag.errors import ShardtagError
from shardtag.storage.temporary import partial_file

STDIN = "<stdin>"
Bytes = bytes | memoryview
NO_ROOM = (errno.ENOSPC, errno.EFBIG, errno.EDQUOT)


def read_file(path: str, most: int = -1) -> bytes:
    try:
        with open(path, "rb") as file:
            return file.read(most)
    except OSError as error:
        raise ShardtagError(f"cannot read {path}: {error.strerror}") from None


def mapped(file: IO[bytes]) -> memoryview:
    """A file's content, which outlasts the file."""
    return memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))


def check_writable(path: str) -> None:
    """Fail now, rather than after hours of work, if the file cannot be written."""
    folder = os.path.dirname(os.path.realpath(path))
    if not path or os.path.isdir(path) or path.endswith(os.sep):
        raise ShardtagError(f"cannot write {path}: it is a directory")
    if path == "-":
        raise ShardtagError("cannot write -: name a file, or /dev/stdout")
    if is_special(path):
        return
    if not os.path.isdir(folder):
        raise ShardtagError(f"cannot write {path}: there is no directory {folder}")
    with write_errors(path), tempfile.TemporaryFile(dir=folder):
        pass


def refuse_overwriting(path: str, others: Iterable[str]) -> None:
    """Fail if an output is one of the other files, under any name."""
    if not is_special(path) and _identity(path) in map(_identity, others):
        raise ShardtagError(f"cannot write {path}: this command also uses that file for something else")


def _identity(path: str) -> object:
    try:
        status = os.stat(0 if path == STDIN else path)
    except OSError:
        return os.path.realpath(path)
    return status.st_dev, status.st_ino


@contextmanager
def replacing(path: str, staging: str | None = None) -> Iterator[BinaryIO]:
    """Open a file for writing, which takes the place of `path` once it is complete.

    Until then it lies beside it, or in the directory `staging` if that is on the same device.
    """
    with write_errors(path):
        if is_special(path):
            with open(path, "wb") as file:
                yield file
            return
        target = os.path.realpath(path)
        folder, name = os.path.split(target)
        if staging and os.stat(staging).st_dev == os.stat(folder).st_dev:
            folder = staging
        with partial_file(folder, name) as (descriptor, path_of_partial):
            with open(descriptor, "wb", closefd=False) as file:
                yield file
            os.fsync(descriptor)
            _move(path_of_partial(), target)


def write_file(path: str, pieces: Iterable[Bytes], staging: str | None = None) -> None:
    with replacing(path, staging) as file:
        file.writelines(pieces)


def _move(partial: str, target: str) -> None:
    try:
        os.replace(partial, target)
    except OSError as error:
        # Two mounts of one device refuse a rename between them.
        if error.errno != errno.EXDEV:
            raise
        write_file(target, [read_file(partial)])


def is_special(path: str) -> bool:
    """Whether this is a device or a pipe, which must be written to and never replaced."""
    return os.path.exists(path) and (not os.path.isfile(path) or path.startswith(("/dev/std", "/dev/fd/")))


@contextmanager
def write_errors(path: str) -> Iterator[None]:
    """Name the file in the error of a write that fails."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise ShardtagError(f"cannot write {path}: {error.strerror or error}") from None


def expand_local(pattern: str) -> list[str]:
    """The files that a path, a directory or a glob names, sorted."""
    if pattern == "-":
        return [pattern]
    matches = [pattern] if os.path.exists(pattern) else sorted(glob.glob(pattern, recursive=True))
    paths = [path for match in matches for path in _files_under(match)]
    if not paths:
        raise ShardtagError(f"cannot read {pattern}: {'it holds no files' if matches else 'no such file'}")
    return list(dict.fromkeys(paths))


def _files_under(path: str, above: tuple[str, ...] = ()) -> list[str]:
    """A file itself, or a directory's visible files at any depth. Links are followed, unless they lead back up."""
    if not os.path.isdir(path):
        return [path]
    real = os.path.realpath(path)
    if real in above:
        return []
    try:
        children = [os.path.join(path, name) for name in os.listdir(path) if not is_hidden([name])]
    except OSError as error:
        raise ShardtagError(f"cannot read {path}: {error.strerror}") from None
    return sorted(file for child in children for file in _files_under(child, (*above, real)))


def is_hidden(parts: Iterable[str]) -> bool:
    """Whether any part of a path is hidden by Hadoop's rule, as `_SUCCESS` and `.part.crc` are."""
    return any(part.startswith((".", "_")) for part in parts)
