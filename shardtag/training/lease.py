"""The lease on a remote work directory, where no lock would end with its holder.

A lease is an empty file whose name says who holds it and when it was last renewed. A run writes its own first and
then looks for others, so of two runs that start together at least one sees the other.
"""

import logging
import math
import os
import platform
import re
import threading
import time
import uuid
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

import xxhash

from shardtag.errors import ShardtagError
from shardtag.storage.files import Files
from shardtag.storage.remote import FileInfo

log = logging.getLogger(__name__)

TERM_SECONDS = 300  # far more than clocks differ
RENEWAL_SECONDS = 60

_NAME = re.compile(r"shardtag-lease-(\d+)-(\w+)-(\w+)-(\d+)-([\w.-]*?)(\._COPYING_)?")


class Claim(NamedTuple):
    renewed: int  # by the holder's clock
    run: str
    machine: str
    process: int
    host: str  # only for people

    @property
    def name(self) -> str:
        return "-".join(["shardtag-lease", *map(str, self)])

    @property
    def seconds_left(self) -> float:
        has_died = self.machine == _machine() and not _is_running(self.process)
        return 0 if has_died else max(self.renewed + TERM_SECONDS - time.time(), 0)


class Lease:
    """Held from `acquire` to `release`, and renewed in the background."""

    def __init__(self, directory: str, files: Files) -> None:
        self._directory = directory
        self._files = files
        self._storage = files.storage(directory)
        host = re.sub(r"[^\w.-]", "_", platform.node(), flags=re.ASCII)
        self._claim = Claim(int(time.time()), uuid.uuid4().hex[:8], _machine(), os.getpid(), host)
        self._written: set[str] = set()  # a renewal that fails halfway leaves two
        self._is_lost = False
        self._released = threading.Event()
        self._lock = threading.Lock()

    def acquire(self) -> list[FileInfo]:
        """Return the directory's files as they are once it is ours."""
        self._write(self._claim)
        try:
            listing = self._storage.expand(self._directory)
            others = {uri: claim for uri, claim in self._claims(listing).items() if claim.run != self._claim.run}
            self._refuse_if_live(others.values())
            if others:
                log.info("taking over %s from a run that has ended", self._directory)
                self._storage.remove(list(others))
        except BaseException:
            self.release()
            raise
        threading.Thread(target=self._keep, daemon=True).start()
        return listing

    def check(self) -> None:
        """Fail if another run has taken over, as it may while this machine sleeps or has no network."""
        if self._claim.seconds_left < 2 * RENEWAL_SECONDS:
            self._renew()
        if self._is_lost:
            raise ShardtagError(f"another run has taken over the work directory {self._directory}")

    def release(self) -> None:
        with self._lock:
            if self._released.is_set():
                return
            self._released.set()
        # It runs out anyway.
        with suppress(ShardtagError):
            self._storage.remove(sorted(self._written))

    def _refuse_if_live(self, claims: Iterable[Claim]) -> None:
        for claim in claims:
            if seconds := math.ceil(claim.seconds_left):
                holder = f"process {claim.process} on {claim.host}"
                advice = f"if it has died, its lease ends in {seconds} s"
                raise ShardtagError(f"another run is using the work directory {self._directory}: {holder}; {advice}")

    def _keep(self) -> None:
        while not self._released.wait(RENEWAL_SECONDS):
            with suppress(ShardtagError):  # `check` tries again, and reports it
                self._renew()

    def _renew(self) -> None:
        with self._lock:
            old, new = self._claim, self._claim._replace(renewed=int(time.time()))
            if self._released.is_set() or self._is_lost or new == old:
                return
            self._write(new)
            claims = self._claims(self._storage.expand(self._directory))
            # While ours was in force, another claim can only be that of a run which is being refused.
            has_rival = not old.seconds_left and any(claim.run != new.run for claim in claims.values())
            self._is_lost = has_rival or old not in claims.values()
            self._claim = new
            self._storage.remove([uri for uri, claim in claims.items() if claim.run == new.run and claim != new])
            self._written = {self._uri(new)}

    def _claims(self, listing: list[FileInfo]) -> dict[str, Claim]:
        matches = (_NAME.fullmatch(name) for name in own_names(listing, self._directory))
        return {
            f"{self._directory}/{match[0]}": Claim(int(match[1]), match[2], match[3], int(match[4]), match[5])
            for match in matches
            if match
        }

    def _write(self, claim: Claim) -> None:
        self._written.add(self._uri(claim))
        with self._files.replacing(self._uri(claim)):
            pass

    def _uri(self, claim: Claim) -> str:
        return f"{self._directory}/{claim.name}"


def own_names(listing: list[FileInfo], directory: str) -> list[str]:
    """The names of the files right in a directory. A listing may spell the host of a URI its own way."""

    def steps(uri: str) -> list[str]:
        return [step for step in uri.split("/")[3:] if step not in ("", ".")]

    places = (file.uri.rpartition("/") for file in listing)
    return [name for folder, _, name in places if steps(folder) == steps(directory)]


def _machine() -> str:
    """A name for the space in which our process number counts. Containers and clones may share a host name."""
    facts = [platform.node()]
    with suppress(OSError), open("/proc/sys/kernel/random/boot_id") as boot:
        facts += [boot.read(), os.readlink("/proc/self/ns/pid")]
    return xxhash.xxh3_64_hexdigest(" ".join(facts).encode(errors="replace"))


def _is_running(process: int) -> bool:
    try:
        os.kill(process, 0)
    except ProcessLookupError:
        return False
    except PermissionError:  # it is another user's
        pass
    return True
