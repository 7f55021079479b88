"""One training epoch as an MRJob. Its input is shard files, and its output the mixed changes by block."""

import itertools
from collections.abc import Iterable, Iterator
from typing import Any

from mrjob.step import MRStep

from shardtag.jobs.base import Job
from shardtag.jobs.step import Broadcast, ShardBlock, map_shard, mix_block
from shardtag.tasks.files import read_file


class EpochJob(Job):
    def configure_args(self) -> None:
        super().configure_args()
        self.add_file_arg("--broadcast", help="the options and weights to start from")
        self.add_passthru_arg("--shards", type=int, help="how many shards must report")
        self.add_passthru_arg("--mixing", default="uniform", help="the mixing rule")

    def steps(self) -> list[MRStep]:
        return [MRStep(mapper=self.mapper, reducer=self.reducer)]

    def map_pairs(self, pairs: Iterable[tuple[str, Any]], step_num: int = 0) -> Iterator[tuple[str, Any]]:
        # The learner pulls chunks, so this takes the place of a mapper that is called for each.
        broadcast = Broadcast.unpack(read_file(self.options.broadcast), self.options.broadcast)
        for shard, records in itertools.groupby(pairs, lambda record: record[0]):
            for block, part in enumerate(map_shard(broadcast, int(shard), (chunk for _, chunk in records))):
                yield str(block), part

    def reducer(self, block: str, parts: Iterable[list[Any]]) -> Iterator[tuple[str, Any]]:
        shard_blocks = (ShardBlock(*part) for part in parts)
        yield block, mix_block(int(block), shard_blocks, self.options.shards, self.options.mixing)


if __name__ == "__main__":
    EpochJob.main()
