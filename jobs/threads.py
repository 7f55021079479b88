"""The embedded runner: the map and mix functions on a thread pool, with the weights in memory."""

import itertools
import threading
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

from shardtag.corpus.errors import ShardtagError
from shardtag.corpus.scores import Counts
from shardtag.corpus.sources import Block, Source
from shardtag.jobs.runner import Corpus, Resources, Runner
from shardtag.jobs.shards import SpooledCorpus
from shardtag.jobs.step import Broadcast, MixedBlock, ShardBlock, map_shard, mix_block
from shardtag.jobs.streaming import map_blocks
from shardtag.jobs.wire import read_records
from shardtag.tasks.model import Model
from shardtag.tasks.task import Task


class ThreadRunner(Runner):
    def __init__(self, resources: Resources) -> None:
        if resources.mrjob_args:
            raise ShardtagError("options after -- are mrjob's, which -r threads does not use; try -r local")
        super().__init__(resources)
        self._pool = ThreadPoolExecutor(self.cores)
        self._closed = threading.Event()

    def read_corpus(self, task: Task, sources: Sequence[Source]) -> Corpus:
        return SpooledCorpus(task, sources, self.scratch)

    def epoch(self, broadcast: Broadcast, inputs: list[str]) -> Iterable[MixedBlock]:
        def train(shard: int) -> list[ShardBlock]:
            records = itertools.takewhile(lambda _: not self._closed.is_set(), read_records(inputs[shard]))
            return map_shard(broadcast, shard, (chunk for _, chunk in records))

        def mix(block: int) -> MixedBlock:
            return mix_block(broadcast, block, [parts[block] for parts in mapped])

        mapped = list(self._pool.map(train, range(len(inputs))))
        return list(self._pool.map(mix, range(broadcast.blocks)))

    def predict(self, model: Model, sources: Sequence[Source], output: str | None) -> Iterator[bytes]:
        def render(block: Block, format: str) -> bytes:
            return model.predictor.render(block, format, output).encode()

        return map_blocks(render, model.task, sources, gold=False, cores=self.cores)

    def count(self, model: Model, sources: Sequence[Source]) -> Iterator[Counts]:
        def count(block: Block, format: str) -> Counts:
            return model.count(model.task.read(block, format))

        return map_blocks(count, model.task, sources, gold=True, cores=self.cores)

    def close(self) -> None:
        self._closed.set()
        self._pool.shutdown(cancel_futures=True)
