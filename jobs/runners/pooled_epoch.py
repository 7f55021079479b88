"""One epoch on a thread pool, with the weights in memory."""

import itertools
import os
import tempfile
import threading
from concurrent.futures import Executor
from contextlib import closing

from shardtag.features.store import Store
from shardtag.jobs.step import Broadcast, MixedBlock, ShardBlock, map_shard, mix_block
from shardtag.jobs.wire import read_records
from shardtag.tasks.container import pack, unpack


class _Spill:
    """The shards' changes, in a file: together they grow with the corpus, and memory must not."""

    def __init__(self, scratch: str) -> None:
        self._file = tempfile.TemporaryFile(dir=scratch)  # noqa: SIM115
        self._lock = threading.Lock()

    def put(self, part: ShardBlock) -> tuple[int, int]:
        pieces = pack("record", part)
        with self._lock:
            start = self._file.tell()
            self._file.writelines(pieces)
            self._file.flush()
            return self._file.tell() - start, start

    def get(self, size: int, start: int) -> ShardBlock:
        return ShardBlock(*unpack("record", os.pread(self._file.fileno(), size, start), "a shard's changes"))

    def close(self) -> None:
        self._file.close()


def pooled_epoch(
    broadcast: Broadcast, inputs: list[str], pool: Executor, cores: int, scratch: str, stopped: threading.Event
) -> list[MixedBlock]:
    spare: list[Store] | None = [] if len(inputs) > cores else None

    def train(shard: int) -> list[tuple[int, int]]:
        records = itertools.takewhile(lambda _: not stopped.is_set(), read_records(inputs[shard]))
        return list(map(spill.put, map_shard(broadcast, shard, (chunk for _, chunk in records), spare)))

    def mix(block: int) -> MixedBlock:
        return mix_block(broadcast, block, [spill.get(*places[block]) for places in mapped])

    with closing(_Spill(scratch)) as spill:
        mapped = list(pool.map(train, range(len(inputs))))
        spare = None
        return list(pool.map(mix, range(broadcast.blocks)))
