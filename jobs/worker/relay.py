"""The Relay, by which the weights stay on a cluster's storage from one epoch to the next.

The last job's output is there already. So the first mapper on each node applies it to the last weights, as the driver
does to its own copy, and lays out the base for the node's other mappers. Shard 0's mapper stores the new weights.
"""

import fcntl
import os
import tempfile
from contextlib import nullcontext
from dataclasses import asdict, dataclass, replace

import xxhash

from shardtag.errors import LastingError
from shardtag.features.base import Base
from shardtag.features.table import Table
from shardtag.jobs.core.map_and_mix import Broadcast, MixedBlock
from shardtag.jobs.worker.wire import read_output
from shardtag.learning.averaging import advance
from shardtag.storage.files import Files
from shardtag.storage.local import Bytes, mapped, write_file
from shardtag.tasks.container import pack, unpack
from shardtag.tasks.stages import Tables


@dataclass(frozen=True)
class Relay:
    """Where an epoch's mappers find their weights. All three places are URIs."""

    weights: str  # a file of `pack_weights`
    changes: str | None  # the output of the epoch that started from those, if there was one
    advanced: str  # where this epoch's own weights belong
    fingerprint: str  # of the driver's copy of them

    def pack(self) -> list[Bytes]:
        return pack("relay", asdict(self))

    @staticmethod
    def unpack(data: Bytes) -> "Relay":
        return Relay(**unpack("relay", data, "the relay"))

    def complete(self, broadcast: Broadcast, shard: int) -> Broadcast:
        """The broadcast with the weights and the tables that the driver has left out."""
        # YARN gives all of a job's containers on a node these directories, and deletes them with the job.
        of_job = os.environ.get("LOCAL_DIRS", "").split(",")[0]
        with nullcontext(of_job) if of_job else tempfile.TemporaryDirectory() as shared:
            return self._complete_in(shared, broadcast, shard)

    def _complete_in(self, shared: str, broadcast: Broadcast, shard: int) -> Broadcast:
        files = Files()
        stem = os.path.join(shared, f"shardtag-{xxhash.xxh3_64_hexdigest(os.fsencode(self.advanced))}")
        whole, weights = f"{stem}-broadcast", f"{stem}-weights"
        with open(f"{whole}.lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not os.path.exists(whole):
                table, tables = self._fetch(broadcast, files, shared)
                write_file(weights, pack_weights(table, tables))
                base = Base(table.with_arrays(weight=table["weight"]), len(broadcast.stage.labels))
                write_file(whole, replace(broadcast, tables=tables, weights=base).pack())
        if shard == 0 and self.changes:
            files.storage(self.advanced).upload(weights, self.advanced)
        with open(whole, "rb") as file:
            return Broadcast.unpack(mapped(file), "the broadcast")

    def _fetch(self, broadcast: Broadcast, files: Files, scratch: str) -> tuple[Table, dict[str, Table]]:
        table, tables = unpack("weights", files.read(self.weights), self.weights)
        if self.changes:
            with tempfile.TemporaryDirectory(dir=scratch) as directory:
                files.storage(self.changes).download(self.changes, output := os.path.join(directory, "output"))
                mixed = [MixedBlock.from_record(record) for _, record in read_output(output)]
            changes = [item.changes for item in sorted(mixed, key=lambda item: item.block)]
            table = advance(table, changes, broadcast.epoch - 1, broadcast.shards)
        if fingerprint(table) != self.fingerprint:
            raise LastingError(f"the weights in {self.weights} are not the driver's: has something changed its files?")
        return table, tables


def pack_weights(table: Table, tables: Tables) -> list[Bytes]:
    """With the tables of earlier stages. Only the driver needs the average."""
    arrays = {name: array for name, array in table.arrays.items() if name != "average"}
    return pack("weights", [table.with_arrays(**arrays), dict(tables)])


def fingerprint(table: Table) -> str:
    return xxhash.xxh3_64_hexdigest(table["weight"].data)
