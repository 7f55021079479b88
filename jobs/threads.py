"""The embedded runner: the map and mix functions on a thread pool, with the weights in memory."""

import itertools
import os
import tempfile
import threading
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from shardtag.corpus.errors import ShardtagError
from shardtag.corpus.scores import Counts
from shardtag.corpus.sources import Block, Source
from shardtag.features.store import Store
from shardtag.jobs.runner import Corpus, Resources, Runner
from shardtag.jobs.shards import SpooledCorpus
from shardtag.jobs.step import Broadcast, MixedBlock, ShardBlock, map_shard, mix_block
from shardtag.jobs.streaming import map_blocks
from shardtag.jobs.wire import read_records
from shardtag.tasks.container import pack, unpack
from shardtag.tasks.model import Model
from shardtag.tasks.task import Task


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
        spare: list[Store] | None = [] if len(inputs) > self.cores else None

        def train(shard: int) -> list[tuple[int, int]]:
            records = itertools.takewhile(lambda _: not self._closed.is_set(), read_records(inputs[shard]))
            return list(map(spill.put, map_shard(broadcast, shard, (chunk for _, chunk in records), spare)))

        def mix(block: int) -> MixedBlock:
            return mix_block(broadcast, block, [spill.get(*places[block]) for places in mapped])

        with closing(_Spill(self.scratch)) as spill:
            mapped = list(self._pool.map(train, range(len(inputs))))
            spare = None
            return list(self._pool.map(mix, range(broadcast.blocks)))

    def predict(self, model: Model, sources: Sequence[Source]) -> Iterator[bytes]:
        def render(block: Block, format: str) -> bytes:
            return model.predictor.render(block, format).encode()

        return map_blocks(render, model.task, sources, gold=False, cores=self.cores)

    def count(self, model: Model, sources: Sequence[Source]) -> Iterator[Counts]:
        def count(block: Block, format: str) -> Counts:
            return model.count(model.task.read(block, format))

        return map_blocks(count, model.task, sources, gold=True, cores=self.cores)

    def close(self) -> None:
        self._closed.set()
        self._pool.shutdown(cancel_futures=True)
