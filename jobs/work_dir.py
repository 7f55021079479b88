"""The work directory: shards, the checkpoint and scratch files. We touch only names of our own in it."""

import fcntl
import os
import shutil
import tempfile
from collections.abc import Iterable
from contextlib import suppress

from shardtag.corpus.errors import ShardtagError
from shardtag.jobs.shards import shard_name
from shardtag.tasks.container import Bytes
from shardtag.tasks.files import read_file, write_file


class WorkDir:
    """Holds a lock until it is closed, so that two runs never share a directory."""

    def __init__(self, path: str) -> None:
        self.path = path
        self._root = os.path.abspath(path)
        self._checkpoint = os.path.join(self._root, "shardtag-checkpoint")
        self._shards = os.path.join(self._root, "shardtag-shards")
        self._all_scratch = os.path.join(self._root, "shardtag-scratch")
        self._is_ours = not os.path.exists(path)
        try:
            os.makedirs(path, exist_ok=True)
            self._lock = os.open(path, os.O_RDONLY)
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            shutil.rmtree(self._all_scratch, ignore_errors=True)
            os.makedirs(self._all_scratch, exist_ok=True)
            # A new name, in case the tasks of a killed run are still on their way out.
            self.scratch = tempfile.mkdtemp(dir=self._all_scratch)
        except BlockingIOError:
            os.close(self._lock)
            raise ShardtagError(f"another run is using the work directory {path}") from None
        except OSError as error:
            raise ShardtagError(f"cannot use the work directory {path}: {error.strerror}") from None

    def has_checkpoint(self) -> bool:
        return os.path.exists(self._checkpoint)

    def read_checkpoint(self) -> tuple[bytes, str]:
        return read_file(self._checkpoint), self._checkpoint

    def write_checkpoint(self, pieces: Iterable[Bytes]) -> None:
        write_file(self._checkpoint, pieces, self.scratch)

    def shard_paths(self, shards: int) -> list[str]:
        return [os.path.join(self._shards, shard_name(shard)) for shard in range(shards)]

    def new_shard_directory(self) -> str:
        shutil.rmtree(self._shards, ignore_errors=True)
        os.mkdir(self._shards)
        return self._shards

    def remove(self) -> None:
        self._is_ours = True
        with suppress(FileNotFoundError):
            os.remove(self._checkpoint)

    def close(self) -> None:
        shutil.rmtree(self._all_scratch, ignore_errors=True)
        if not self.has_checkpoint():
            shutil.rmtree(self._shards, ignore_errors=True)
            if self._is_ours:
                with suppress(OSError):
                    os.rmdir(self._root)
        os.close(self._lock)
