"""The default runner: a pool of threads in this process, with the weights in memory and the shards in a file."""

import itertools
from collections.abc import Iterable
from contextlib import closing
from typing import TYPE_CHECKING

from shardtag.errors import ShardtagError, option
from shardtag.features.store import Store
from shardtag.jobs.core.pool import Pool
from shardtag.jobs.core.spool import Spool
from shardtag.jobs.runners.base import Resources, Runner
from shardtag.tasks.stages import Chunk

if TYPE_CHECKING:
    from shardtag.jobs.core.map_and_mix import Broadcast, MixedBlock


class ThreadRunner(Runner):
    applies_in_memory = True

    def __init__(self, resources: Resources) -> None:
        if resources.mrjob_args:
            cause = f"{option('mrjob_args')} passes options to mrjob, which {option('runner', 'threads')} does not use"
            raise ShardtagError(f"{cause}; try {option('runner', 'local')}")
        super().__init__(resources)
        self._pool = self.cleanup.enter_context(Pool(self.cores))

    def store_shards(self, shards: Iterable[Iterable[Chunk]]) -> Spool:
        spool = self.cleanup.enter_context(closing(Spool(self.scratch, compression=1)))
        for shard, chunks in enumerate(shards):
            for chunk in chunks:
                spool.add(shard, chunk)
        return spool

    def epoch(self, broadcast: "Broadcast", shards: Spool) -> Iterable["MixedBlock"]:
        # Not at the top, so that `predict` starts sooner.
        from shardtag.jobs.core.map_and_mix import ShardBlock, map_shard, mix_block

        spare: list[Store] | None = [] if broadcast.shards > self.cores else None

        def map_one(shard: int) -> None:
            chunks = itertools.takewhile(lambda _: not self._pool.stopped.is_set(), shards.read(shard))
            for block, part in enumerate(map_shard(broadcast, shard, chunks, spare)):
                changes.add(block, part.as_record())

        def mix_one(block: int) -> "MixedBlock":
            return mix_block(broadcast, block, map(ShardBlock.from_record, changes.read(block)))

        with closing(Spool(self.scratch)) as changes:
            list(self._pool.map(map_one, range(broadcast.shards)))
            spare = None  # makes room for mixing
            return list(self._pool.map(mix_one, range(broadcast.blocks)))
