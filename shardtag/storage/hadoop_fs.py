"""HDFS, and Hadoop's other file systems, through `hadoop fs`."""

import os
import posixpath
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from shardtag.errors import ShardtagError
from shardtag.storage.local import is_hidden
from shardtag.storage.remote import HADOOP_BIN, FileInfo, Storage

_LISTED = re.compile(r"(?P<type>[-d])(?P<mode>\S{9})\S* +\S+ +.*? (?P<size>\d+) \d{4}-\d\d-\d\d \d\d:\d\d (?P<uri>.+)")
_MISSING = r"No such file or directory|File .* does not exist"  # as the shell and S3A say it, and as HDFS does
_PRIVATE = 0o700


class _Failed(ShardtagError):
    """A command that failed, with a cause for each path that it failed on."""

    def __init__(self, command: str, causes: Sequence[str]) -> None:
        super().__init__(f"hadoop fs {command} failed: {' '.join(causes)}")
        self._causes = causes

    def is_due_to(self, pattern: str) -> bool:
        return bool(self._causes) and all(re.search(pattern, cause) for cause in self._causes)


def find_hadoop() -> list[str]:
    homes = filter(None, map(os.environ.get, ("HADOOP_HOME", "HADOOP_COMMON_HOME")))
    for candidate in (*(f"{home}/bin/hadoop" for home in homes), "hadoop", os.environ.get(HADOOP_BIN, "")):
        if found := shutil.which(candidate):
            return [found]
    raise ShardtagError("cannot find the hadoop command: set HADOOP_HOME, or hadoop_bin in mrjob.conf")


class HadoopFs(Storage):
    def __init__(self, hadoop: list[str] | None = None) -> None:
        self.hadoop = hadoop or find_hadoop()

    def expand(self, pattern: str) -> list[FileInfo]:
        files = self._files_under(pattern)
        if not files and _literal(pattern) != pattern:
            files = self._files_under(_literal(pattern))
        # Hidden names count only below what the pattern itself names, or where a wildcard matched them.
        named = _path_of(pattern).rstrip("/").split("/")
        return [
            FileInfo(uri if "://" in uri else _root_of(pattern) + uri, size)
            for uri, size in files
            if not is_hidden(part for part in _path_of(uri).split("/") if part not in named)
        ]

    def names(self, directory: str, prefix: str) -> list[str]:
        return [posixpath.basename(entry["uri"]) for entry in self._list("-d", _literal(f"{directory}/{prefix}") + "*")]

    def _files_under(self, pattern: str) -> list[tuple[str, int]]:
        return [(entry["uri"], int(entry["size"])) for entry in self._list("-R", pattern) if entry["type"] == "-"]

    def _list(self, flag: str, pattern: str) -> list[re.Match[str]]:
        """If a folder vanishes while it is listed, the command lists all the rest, and then fails."""
        lines = []
        try:
            with self._fs("-ls", flag, pattern) as listing:
                lines = [line.decode().rstrip("\n") for line in listing]
        except _Failed as failure:
            if not failure.is_due_to(_MISSING):
                raise
        return [entry for entry in map(_LISTED.fullmatch, lines) if entry]

    def open(self, uri: str) -> Any:
        return self._fs("-cat", _literal(uri))

    def upload(self, path: str, uri: str, private: bool = False) -> None:
        # `-put` takes its source as a URI, which some local names are not.
        paths = (Path(path).absolute().as_uri(), _literal(uri))
        mode = _PRIVATE if private else None
        # Each call starts a JVM, so the usual case comes first.
        try:
            self._call("-put", *paths, mode=mode)
        except _Failed as failure:
            if failure.is_due_to("File exists"):
                self._call("-put", "-f", *paths, mode=mode or self._mode_of(uri))
            elif failure.is_due_to(_MISSING):
                self._call("-mkdir", "-p", _literal(posixpath.dirname(uri)), mode=mode)
                self._call("-put", "-f", *paths, mode=mode)
            else:
                raise

    def _mode_of(self, uri: str) -> int | None:
        for entry in self._list("-d", _literal(uri)):
            return int("".join("0" if letter == "-" else "1" for letter in entry["mode"]), 2)
        return None

    def download(self, uri: str, directory: str) -> None:
        self.download_files([uri], directory)  # `-get` makes a directory that is missing as a copy of its source

    def download_files(self, uris: Sequence[str], directory: str) -> None:
        self._call("-get", *map(_literal, uris), Path(directory).absolute().as_uri())

    def rename(self, uri: str, new: str) -> None:
        """Rename a file, or fail if the new name is taken."""
        self._call("-mv", _literal(uri), _literal(new))

    def remove(self, uris: Sequence[str]) -> None:
        self._call("-rm", "-r", "-f", "-skipTrash", *map(_literal, uris))

    def remove_if_empty(self, directory: str) -> None:
        self._call("-rmdir", "--ignore-fail-on-non-empty", _literal(directory))

    def _call(self, *arguments: str, mode: int | None = None) -> None:
        with self._fs(*arguments, mode=mode) as output:
            output.read()

    @contextmanager
    def _fs(self, *arguments: str, mode: int | None = None) -> Iterator[IO[bytes]]:
        """Run `hadoop fs`, and give its output. If some is left unread, the command is ended.

        What it creates has at most this `mode`, from the start.
        """
        umask = [] if mode is None else ["-D", f"fs.permissions.umask-mode={0o777 & ~mode:03o}"]
        command = [*self.hadoop, "fs", *umask, *arguments]
        with tempfile.TemporaryFile() as log:
            try:
                # In a session of its own, so that Ctrl-C cannot cut a checkpoint or a clean-up short.
                process = subprocess.Popen(
                    command,
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.PIPE,
                    stderr=log,
                    env=java_environment(),
                    start_new_session=True,
                )
            except OSError as error:
                raise ShardtagError(f"cannot run {command[0]}: {error.strerror}") from None
            with process:
                assert process.stdout is not None
                try:
                    yield process.stdout
                except BaseException:
                    process.kill()
                    raise
                if process.stdout.read(1):
                    process.kill()
                    return
            if process.returncode:
                log.seek(0)
                lines = log.read().decode(errors="replace").strip().splitlines()
                causes = [line for line in lines if line.startswith(f"{arguments[0][1:]}: ")] or lines[-5:]
                raise _Failed(" ".join(arguments), causes)


def java_environment() -> dict[str, str]:
    """Return our environment with a UTF-8 locale. Under "C", Java would mangle every name that is not ASCII."""
    locale = os.environ.get("LC_ALL") or os.environ.get("LANG", "")
    return dict(os.environ) if "utf" in locale.lower() else {**os.environ, "LC_ALL": "C.UTF-8"}


def _literal(uri: str) -> str:
    """Escape a URI, since Hadoop takes every path as a glob."""
    return re.sub(r"([\\*?\[\]{}])", r"\\\1", uri)


def _root_of(uri: str) -> str:
    scheme, _, rest = uri.partition("://")
    return f"{scheme}://{rest.partition('/')[0]}"


def _path_of(uri: str) -> str:
    return uri.removeprefix(_root_of(uri)) if "://" in uri else uri
