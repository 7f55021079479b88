"""The embedded runner: the map and mix functions on a thread pool, with the weights in memory."""

import itertools
import threading
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor

from shardtag.jobs.runner import Resources, Runner
from shardtag.jobs.step import Broadcast, MixedBlock, ShardBlock, map_shard, mix_block
from shardtag.jobs.wire import read_records


class ThreadRunner(Runner):
    def __init__(self, resources: Resources, scratch: str) -> None:
        super().__init__(resources, scratch)
        self._pool = ThreadPoolExecutor(self.cores)
        self._closed = threading.Event()

    def epoch(self, broadcast: Broadcast, shard_paths: list[str]) -> Iterable[MixedBlock]:
        def train(shard: int) -> list[ShardBlock]:
            records = itertools.takewhile(lambda _: not self._closed.is_set(), read_records(shard_paths[shard]))
            return map_shard(broadcast, shard, (chunk for _, chunk in records))

        def mix(block: int) -> MixedBlock:
            return mix_block(block, [parts[block] for parts in mapped], broadcast.shards, broadcast.options.mixing)

        mapped = list(self._pool.map(train, range(len(shard_paths))))
        return list(self._pool.map(mix, range(broadcast.blocks)))

    def close(self) -> None:
        self._closed.set()
        self._pool.shutdown(cancel_futures=True)
