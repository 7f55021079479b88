"""The smallest runner: it keeps the shards in a list, and maps and mixes them one by one.

To offer it as `-r serial`, put it where Python finds it, and add one line to RUNNERS in jobs/runners/registry.py:

    "serial": "serial_runner:SerialRunner",
"""

from collections.abc import Iterable

from shardtag.components.stages import Chunk
from shardtag.jobs.core.context import EpochContext
from shardtag.jobs.core.dev_shard import DevScores, score_dev
from shardtag.jobs.core.map_and_mix import MixedBlock, map_shard, mix_block
from shardtag.jobs.runners.base import Runner


class SerialRunner(Runner):
    def store_shards(self, shards: Iterable[Iterable[Chunk]]) -> list[list[Chunk]]:
        return [list(chunks) for chunks in shards]

    def epoch(
        self, context: EpochContext, shards: list[list[Chunk]] | None, dev: list[list[Chunk]] | None
    ) -> Iterable[MixedBlock | DevScores]:
        if dev:
            yield score_dev(context, dev[0])
        if shards:
            changes = [map_shard(context, shard, chunks) for shard, chunks in enumerate(shards)]
            for block in range(context.broadcast.blocks):
                yield mix_block(context, block, [blocks[block] for blocks in changes])
