"""The work directory, local or remote: the checkpoint and scratch files. We touch only names of our own in it."""

import fcntl
import logging
import os
import re
import shutil
import tempfile
import uuid
from collections.abc import Iterable
from contextlib import ExitStack, closing, suppress

from shardtag.errors import ShardtagError, option
from shardtag.storage.files import Files, is_remote
from shardtag.storage.local import Bytes, write_file
from shardtag.storage.temporary import temporary_folder
from shardtag.training.lease import Lease, own_names

log = logging.getLogger(__name__)


class LocalWorkDir:
    """A directory on this machine. It is locked until it is closed, so that two runs never share it."""

    remote_scratch = None

    def __init__(self, path: str) -> None:
        self.path = path
        self._root = os.path.abspath(path)
        self.checkpoint = os.path.join(self._root, "shardtag-checkpoint")
        self._all_scratch = os.path.join(self._root, "shardtag-scratch")
        self._remove_if_empty = not os.path.exists(path)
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
        return os.path.exists(self.checkpoint)

    def write_checkpoint(self, pieces: Iterable[Bytes]) -> None:
        write_file(self.checkpoint, pieces, self.scratch)

    def remove_checkpoint(self) -> None:
        self._remove_if_empty = True
        with suppress(FileNotFoundError):
            os.remove(self.checkpoint)

    def close(self) -> None:
        shutil.rmtree(self._all_scratch, ignore_errors=True)
        if self._remove_if_empty:
            with suppress(OSError):
                os.rmdir(self._root)
        os.close(self._lock)


class RemoteWorkDir:
    """A directory at a URI, under a lease. Checkpoints are numbered, since HDFS deletes a file to replace it."""

    def __init__(self, path: str, files: Files) -> None:
        self.path = path.rstrip("/")
        self._files = files
        self._storage = files.storage(path)
        self._number = 0  # of the latest whole checkpoint
        self._stale: set[str] = set()  # what goes once there is a newer checkpoint, with all that killed runs left
        self._lease = Lease(self.path, files)
        listing = self._lease.acquire()
        for file in listing:
            if scratch := re.search(r"/shardtag-scratch-\w+(?=/)", file.uri):
                self._stale.add(self.path + scratch[0])
        for name in own_names(listing, self.path):
            if checkpoint := re.fullmatch(r"shardtag-checkpoint-(?P<number>\d+)(?P<partial>\._COPYING_)?", name):
                self._stale.add(f"{self.path}/{name}")
                if not checkpoint["partial"]:
                    self._number = max(self._number, int(checkpoint["number"]))
        self._local = ExitStack()
        self.scratch = self._local.enter_context(temporary_folder())
        self.remote_scratch = f"{self.path}/shardtag-scratch-{uuid.uuid4().hex[:8]}"

    @property
    def checkpoint(self) -> str:
        return f"{self.path}/shardtag-checkpoint-{self._number}"

    def has_checkpoint(self) -> bool:
        return self._number > 0

    def write_checkpoint(self, pieces: Iterable[Bytes]) -> None:
        self._lease.check()
        with self._files.replacing(f"{self.path}/shardtag-checkpoint-{self._number + 1}", self.scratch) as file:
            file.writelines(pieces)
        stale = sorted({*self._stale, self.checkpoint})
        self._stale.clear()
        self._number += 1
        self._storage.remove(stale)

    def remove_checkpoint(self) -> None:
        self._lease.check()
        self._storage.remove(sorted({*self._stale, self.checkpoint}))
        self._lease.release()
        self._storage.remove_if_empty(self.path)
        self._number = 0

    def close(self) -> None:
        self._lease.release()
        self._local.close()
        if self.has_checkpoint():
            log.info("the checkpoint %s remains", self.checkpoint)


WorkDir = LocalWorkDir | RemoteWorkDir


def read_checkpoint(work: WorkDir, files: Files, resume: bool) -> Bytes | None:
    """The checkpoint, if there is one. Without `resume`, one is an error, so that no run overwrites it."""
    if not work.has_checkpoint():
        return None
    if not resume:
        advice = f"add {option('resume', True)} to go on from it, or delete it"
        raise ShardtagError(f"{work.path} holds a checkpoint: {advice}")
    return files.read(work.checkpoint)


def open_work_dir(path: str, files: Files) -> closing[WorkDir]:
    return closing(RemoteWorkDir(path, files) if is_remote(path) else LocalWorkDir(path))
