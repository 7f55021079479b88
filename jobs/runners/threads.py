"""The default runner: a pool of threads in this process, which share one copy of the weights."""

import itertools
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from typing import TYPE_CHECKING

from shardtag.components.stages import Chunk
from shardtag.jobs.core.pool import Pool, cores_of
from shardtag.jobs.core.spool import Spool
from shardtag.jobs.runners.base import Runner, RunnerConfig

if TYPE_CHECKING:
    from shardtag.jobs.core.changes import ChangeFile
    from shardtag.jobs.core.context import EpochContext
    from shardtag.jobs.core.dev_shard import DevScores
    from shardtag.jobs.core.map_and_mix import MixedBlock


class ThreadRunner(Runner):
    applies_in_memory = True

    def __init__(self, config: RunnerConfig) -> None:
        super().__init__(config)
        self._beside = self.cleanup.enter_context(Pool(min(self.cores, 2)))  # the scoring, and the rest of an epoch
        self._pool = self.cleanup.enter_context(Pool(self.cores))

    def store_shards(self, shards: Iterable[Iterable[Chunk]]) -> Spool:
        spool = self.cleanup.enter_context(closing(Spool(self.scratch, compression=1)))

        def store(shard: int, chunks: Iterable[Chunk]) -> None:
            for chunk in self._until_stopped(chunks):
                spool.add(shard, chunk)

        list(self._pool.map(store, itertools.count(), shards))
        return spool

    def epoch(
        self, context: "EpochContext", shards: Spool | None, dev: Spool | None
    ) -> Iterator["MixedBlock | DevScores"]:
        from shardtag.jobs.core.dev_shard import score_dev  # not at the top, so that `predict` starts sooner

        # The scores come first, so that the user sees them while the epoch runs.
        scoring = dev and self._beside.submit(score_dev, context, dev.read(0))
        mixing = shards and self._beside.submit(self._map_and_mix, context, shards)
        if scoring:
            yield scoring.result()
        if mixing:
            yield from mixing.result()

    def _map_and_mix(self, context: "EpochContext", shards: Spool) -> list["MixedBlock"]:
        from shardtag.jobs.core.block_files import BlockWriter
        from shardtag.jobs.core.changes import ChangeFile
        from shardtag.jobs.core.map_and_mix import mix_block

        def reduce(numbers: range) -> list["MixedBlock"]:
            # Each thread writes its own file, since writes to one would wait for each other.
            with BlockWriter(context.files) as writer:
                return [mix_block(context, block, changes.read(block)).stored(writer) for block in numbers]

        blocks = range(context.broadcast.blocks)
        with closing(ChangeFile(self.scratch, len(blocks))) as changes:
            self._map(replace(context), shards, changes)  # a copy, so that its base is freed before the mixing
            reduced = self._pool.map(reduce, (blocks[core :: self.cores] for core in range(self.cores)))
            return list(itertools.chain.from_iterable(reduced))

    def _map(self, context: "EpochContext", shards: Spool, changes: "ChangeFile") -> None:
        from shardtag.jobs.core.map_and_mix import map_shard

        def map_one(shard: int) -> None:
            cores = cores_of(shard, context.broadcast.shards, self.cores)
            changes.add(map_shard(context, shard, self._until_stopped(shards.read(shard)), cores))

        context.prepare()
        list(self._pool.map(map_one, range(context.broadcast.shards)))

    def _until_stopped(self, chunks: Iterable[Chunk]) -> Iterable[Chunk]:
        return itertools.takewhile(lambda _: not self._pool.stopped.is_set(), chunks)
