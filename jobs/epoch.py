"""One training epoch as an MRJob. Its input is shard files, and its output the mixed changes by block.

python -m shardtag.jobs.epoch -r RUNNER --broadcast SHARDS/_broadcast SHARDS --output-dir DIR
"""

import io
import itertools
import mmap
from collections.abc import Iterator
from contextlib import redirect_stdout
from functools import cached_property
from typing import TYPE_CHECKING, Any

from shardtag.corpus.sources import Source
from shardtag.jobs.base import Job
from shardtag.jobs.step import Broadcast, ShardBlock, complete, map_shard, mix_block
from shardtag.jobs.wire import Record, RecordProtocol, key_number, spreading_key

if TYPE_CHECKING:
    from shardtag.jobs.runners.job_runner import JobRunner


class EpochJob(Job):
    def configure_args(self) -> None:
        super().configure_args()
        self.add_file_arg("--broadcast", help="the options and weights to start from")

    @cached_property
    def broadcast(self) -> Broadcast:
        with open(self.options.broadcast, "rb") as file:
            data = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
        return Broadcast.unpack(data, "the broadcast")

    def map_all(self, records: Iterator[Record]) -> Iterator[Record]:
        for shard, chunks in itertools.groupby(records, lambda record: key_number(record[0])):
            parts = map_shard(self.broadcast, shard, (chunk for _, chunk in chunks))
            for name in ("examples", "errors", "updates"):
                self.increment_counter("shardtag", name, parts[0].report[name])
            yield from ((spreading_key(block), part) for block, part in enumerate(parts))

    def reduce(self, key: str, values: Iterator[Any]) -> Iterator[Record]:
        # A user's mixing rule may print, and standard output is for records.
        with redirect_stdout(io.StringIO()) as printed:
            mixed = mix_block(self.broadcast, key_number(key), itertools.starmap(ShardBlock, values))
        self.stderr.write(printed.getvalue().encode(errors="replace"))
        yield key, mixed

    def run_alone(self, runner: "JobRunner", sources: list[Source]) -> None:
        path, output = self.required("broadcast"), self.required("output-dir")
        broadcast = Broadcast.unpack(runner.files.read(path), path)
        runner.expect_tasks(broadcast.shards)
        mixed = complete(runner.epoch(broadcast, list(map(runner.publish, sources))), broadcast.blocks)
        with runner.files.writing_into(output, "part-00000") as file:
            file.writelines(RecordProtocol().write(str(item.block), item) + b"\n" for item in mixed)


if __name__ == "__main__":
    EpochJob.main()
