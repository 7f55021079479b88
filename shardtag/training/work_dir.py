"""The work directory, local or remote: the checkpoint, its files of blocks, and scratch files.

We touch only names of our own in it. A file of blocks goes once a checkpoint no longer refers to it, or at the end if
none ever did.
"""

import logging
import os
import re
import shutil
import tempfile
import uuid
from collections.abc import Iterable, Set
from contextlib import ExitStack, closing, suppress

from shardtag.errors import ShardtagError, option
from shardtag.jobs.core.block_files import PREFIX, BlockFiles
from shardtag.storage.files import Files, is_remote
from shardtag.storage.lease import Lease
from shardtag.storage.local import Bytes, locked, write_errors, write_file
from shardtag.storage.temporary import temporary_folder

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
        with ExitStack() as stack:
            try:
                os.makedirs(path, 0o700, exist_ok=True)
                stack.enter_context(locked(path, "work directory"))
                shutil.rmtree(self._all_scratch, ignore_errors=True)
                os.makedirs(self._all_scratch, 0o700, exist_ok=True)
                # A new name, in case the tasks of a killed run are still on their way out.
                self.scratch = tempfile.mkdtemp(dir=self._all_scratch)
                self.blocks = BlockFiles(self._root)
                self._kept = self.block_names() if self.has_checkpoint() else set()
            except OSError as error:
                raise ShardtagError(f"cannot use the work directory {path}: {error.strerror}") from None
            self._lock = stack.pop_all()

    def has_checkpoint(self) -> bool:
        return os.path.exists(self.checkpoint)

    def block_names(self) -> set[str]:
        return {name for name in os.listdir(self._root) if name.startswith(PREFIX)}

    def write_checkpoint(self, pieces: Iterable[Bytes], refers_to: Set[str] = frozenset()) -> None:
        # The blocks must be on the disk before the old ones go, in case the machine dies.
        for path in map(self.blocks.path, refers_to - self._kept):
            with write_errors(path), open(path, "rb") as file:
                os.fsync(file.fileno())
        self._kept |= refers_to  # first, since a write may take effect and still fail
        write_file(self.checkpoint, pieces, private=True)
        stale, self._kept = self._kept - refers_to, set(refers_to)
        self.blocks.remove_copies(stale)

    def remove_checkpoint(self) -> None:
        self._remove_if_empty = True
        with suppress(FileNotFoundError):
            os.remove(self.checkpoint)
        self._kept.clear()

    def close(self) -> None:
        with suppress(OSError):
            self.blocks.remove_copies(self.block_names() - self._kept)
        shutil.rmtree(self._all_scratch, ignore_errors=True)
        if self._remove_if_empty:
            with suppress(OSError):
                os.rmdir(self._root)
        self._lock.close()


class RemoteWorkDir:
    """A directory at a URI, under a lease. Checkpoints are numbered, since HDFS deletes a file to replace it."""

    def __init__(self, path: str, files: Files) -> None:
        self.path = path.rstrip("/")
        self._files = files
        self._storage = files.storage(path)
        self._number = 0  # of the latest whole checkpoint
        self._is_removed = False
        self._stale: set[str] = set()  # what goes once there is a newer checkpoint, with all that killed runs left
        self._kept: set[str] = set()  # the files of blocks to which the checkpoint may refer
        self._lease = Lease(files, f"{self.path}/shardtag-lease-", f"the work directory {self.path}", private=True)
        with ExitStack() as stack:
            stack.enter_context(self._lease)
            self._find_earlier_files()
            self.scratch = stack.enter_context(temporary_folder())
            self._held = stack.pop_all()
        self.blocks = BlockFiles(self.scratch, self.path, files)
        self.remote_scratch = f"{self.path}/shardtag-scratch-{uuid.uuid4().hex[:8]}"

    def _find_earlier_files(self) -> None:
        for name in self._storage.names(self.path, "shardtag-"):
            checkpoint = re.fullmatch(r"shardtag-checkpoint-(?P<number>\d+)(?P<partial>\._COPYING_)?", name)
            if checkpoint or re.fullmatch(r"shardtag-scratch-\w+", name):
                self._stale.add(f"{self.path}/{name}")
            if name.startswith(PREFIX):
                self._kept.add(name)
            if checkpoint and not checkpoint["partial"]:
                self._number = max(self._number, int(checkpoint["number"]))

    @property
    def checkpoint(self) -> str:
        return f"{self.path}/shardtag-checkpoint-{self._number}"

    def has_checkpoint(self) -> bool:
        return self._number > 0

    def block_names(self) -> set[str]:
        return set(self._storage.names(self.path, PREFIX))

    def write_checkpoint(self, pieces: Iterable[Bytes], refers_to: Set[str] = frozenset()) -> None:
        self._lease.check()
        uri = f"{self.path}/shardtag-checkpoint-{self._number + 1}"
        self._kept |= refers_to  # first, since an upload may arrive and still fail
        with self._files.replacing(uri, self.scratch, private=True) as file:
            file.writelines(pieces)
        stale = self._stale | {self.checkpoint}
        stale_blocks = self._kept - refers_to
        self._stale, self._kept = set(), set(refers_to)
        self._number += 1
        self._remove(stale, stale_blocks)

    def remove_checkpoint(self) -> None:
        self._lease.check()
        self._remove(self._stale | {self.checkpoint}, self.block_names())
        self._is_removed = True
        self._lease.release()
        self._storage.remove_if_empty(self.path)
        self._number = 0

    def _remove(self, uris: Set[str], block_names: Set[str]) -> None:
        self.blocks.remove_copies(block_names)
        if uris or block_names:
            self._storage.remove([*sorted(uris), *(f"{self.path}/{name}" for name in sorted(block_names))])

    def close(self) -> None:
        # What stays now goes at the next run's first checkpoint.
        with self._held, suppress(ShardtagError):
            if not self._is_removed:
                self._lease.check()
                self._remove(set(), self.block_names() - self._kept)
        if self.has_checkpoint():
            log.info("the checkpoint %s remains", self.checkpoint)


WorkDir = LocalWorkDir | RemoteWorkDir


def read_checkpoint(work: WorkDir, files: Files, resume: bool) -> Bytes | None:
    """Return the checkpoint, if there is one. Without `resume`, one is an error, so that no run overwrites it."""
    if not work.has_checkpoint():
        return None
    if not resume:
        advice = f"add {option('resume', True)} to go on from it, or delete it"
        raise ShardtagError(f"{work.path} holds a checkpoint: {advice}")
    return files.read(work.checkpoint)


def check_blocks(work: WorkDir, names: Set[str]) -> None:
    """Fail now, rather than when they are needed, if a checkpoint refers to files that are gone."""
    if missing := names - work.block_names():
        raise ShardtagError(f"cannot resume: the checkpoint's blocks in {work.path}/{min(missing)} are missing")


def open_work_dir(path: str, files: Files) -> closing[WorkDir]:
    path = files.locate(path)
    return closing(RemoteWorkDir(path, files) if is_remote(path) else LocalWorkDir(path))
