"""One training epoch as an MRJob. Its input is shard files, and its output says where the new weights are."""

import io
import itertools
import pkgutil
from collections.abc import Iterator
from contextlib import redirect_stdout
from dataclasses import replace
from functools import cached_property
from typing import Any, ClassVar

from shardtag.components.stages import DEV
from shardtag.jobs.core.block_files import BlockWriter, CarriedBlockFiles
from shardtag.jobs.core.map_and_mix import ShardBlock, map_shard, mix_block
from shardtag.jobs.core.pool import Pool
from shardtag.jobs.worker.epoch_task import TaskContext, unpack_context
from shardtag.jobs.worker.job import Job
from shardtag.jobs.worker.wire import Record, key_number, spreading_key


class EpochJob(Job):
    file_options: ClassVar = {"broadcast": "the options, and the weights to start from"}
    writer: BlockWriter | None = None  # of all this reducer's blocks

    @cached_property
    def context(self) -> TaskContext:
        return unpack_context(self.file("broadcast"), "the broadcast", self.node_directory)

    def map_all(self, records: Iterator[Record]) -> Iterator[Record]:
        for key, group in itertools.groupby(records, lambda record: DEV if DEV in record[1] else record[0]):
            self.context.files.fetch(self.context.broadcast.file_names)
            chunks = (chunk for _, chunk in group)
            if key == DEV:
                from shardtag.jobs.core.dev_shard import score_dev  # not at the top, so that other tasks start sooner

                with Pool(self.cores) as pool:
                    yield DEV, {DEV: score_dev(replace(self.context, map=pool.map), chunks)}
                continue
            parts = map_shard(self.context, key_number(key), chunks, self.cores)
            for name in ("examples", "errors", "updates"):
                self.increment_counter("shardtag", name, getattr(parts[0].report, name))
            for block, part in enumerate(parts):
                yield spreading_key(block), part.as_record()

    def reduce(self, key: str, values: Iterator[Any]) -> Iterator[Record]:
        if key == DEV:
            yield from ((key, value) for value in values)
            return
        # A user's mixing rule may print, and standard output is for records.
        with redirect_stdout(io.StringIO()) as printed:
            mixed = mix_block(self.context, key_number(key), map(ShardBlock.from_record, values))
        self.stderr.write(printed.getvalue().encode(errors="replace"))
        # Weights that came with the job go back with its output.
        if not isinstance(self.context.files, CarriedBlockFiles):
            self.writer = self.writer or BlockWriter(self.context.files)
            mixed = mixed.stored(self.writer)
        yield key, mixed.as_record()

    def reducer_final(self) -> None:
        if self.writer:
            self.writer.close()


if __name__ == "__main__":
    pkgutil.resolve_name("shardtag.cli.jobs:EpochCommand").main()
