"""The work directory, local or remote: the checkpoint and scratch files. We touch only names of our own in it."""

import fcntl
import logging
import os
import re
import shutil
import tempfile
import uuid
from abc import ABC, abstractmethod
from collections.abc import Iterable
from contextlib import closing, suppress

from shardtag.errors import ShardtagError
from shardtag.storage.files import Files, is_remote
from shardtag.storage.local import read_file, write_file
from shardtag.tasks.container import Bytes

log = logging.getLogger(__name__)


class WorkDir(ABC):
    path: str
    scratch: str  # local
    remote_scratch: str | None = None

    @abstractmethod
    def has_checkpoint(self) -> bool: ...

    @abstractmethod
    def read_checkpoint(self) -> tuple[bytes, str]:
        """Its content and its name."""

    @abstractmethod
    def write_checkpoint(self, pieces: Iterable[Bytes]) -> None: ...

    @abstractmethod
    def remove_checkpoint(self) -> None: ...

    @abstractmethod
    def close(self) -> None: ...


def open_work_dir(path: str, files: Files) -> closing[WorkDir]:
    return closing(RemoteWorkDir(path, files) if is_remote(path) else LocalWorkDir(path))


class LocalWorkDir(WorkDir):
    """Holds a lock until it is closed, so that two runs never share a directory."""

    def __init__(self, path: str) -> None:
        self.path = path
        self._root = os.path.abspath(path)
        self._checkpoint = os.path.join(self._root, "shardtag-checkpoint")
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

    def remove_checkpoint(self) -> None:
        self._is_ours = True
        with suppress(FileNotFoundError):
            os.remove(self._checkpoint)

    def close(self) -> None:
        shutil.rmtree(self._all_scratch, ignore_errors=True)
        if self._is_ours:
            with suppress(OSError):
                os.rmdir(self._root)
        os.close(self._lock)


class RemoteWorkDir(WorkDir):
    """Checkpoints are numbered, since HDFS replaces a file by first deleting it. There is no lock."""

    def __init__(self, path: str, files: Files) -> None:
        self.path = path.rstrip("/")
        self._files, self._storage = files, files.storage(path)
        self._prefix = f"{self.path}/shardtag-checkpoint-"
        found = [file.uri.rpartition("/") for file in self._storage.expand(self.path)]
        # Not those of work directories inside this one. A listing may spell the start of a URI its own way.
        own = [name for folder, _, name in found if os.path.basename(folder) == os.path.basename(self.path)]
        names = [re.fullmatch(r"shardtag-checkpoint-(\d+)(\._COPYING_)?", name) for name in own]
        self._number = max((int(name[1]) for name in names if name and not name[2]), default=0)
        self._stale = [f"{self.path}/{name[0]}" for name in names if name and (name[2] or int(name[1]) < self._number)]
        self._local = tempfile.TemporaryDirectory(prefix="shardtag-", ignore_cleanup_errors=True)
        self.scratch = self._local.name
        self.remote_scratch = f"{self.path}/shardtag-scratch-{uuid.uuid4().hex[:8]}"
        # What killed runs left behind.
        scratches = (re.search(r"/shardtag-scratch-\w+", folder) for folder, _, _ in found)
        self._stale += {self.path + scratch[0] for scratch in scratches if scratch}

    def has_checkpoint(self) -> bool:
        return self._number > 0

    def read_checkpoint(self) -> tuple[bytes, str]:
        return self._files.read(self._latest), self._latest

    @property
    def _latest(self) -> str:
        return f"{self._prefix}{self._number}"

    def write_checkpoint(self, pieces: Iterable[Bytes]) -> None:
        with self._files.replacing(f"{self._prefix}{self._number + 1}", self.scratch) as file:
            file.writelines(pieces)
        stale = [*self._stale, self._latest]
        self._stale, self._number = [], self._number + 1
        self._storage.remove(stale)

    def remove_checkpoint(self) -> None:
        self._storage.remove([*self._stale, self._latest])
        self._storage.remove_if_empty(self.path)
        self._number = 0

    def close(self) -> None:
        self._local.cleanup()
        if self.has_checkpoint():
            log.info("the checkpoint %s remains", self._latest)
