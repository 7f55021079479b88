"""The embedded runner. It imports what training needs only when it trains, so that `predict` starts sooner."""

import threading
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING

from shardtag.corpus.errors import ShardtagError
from shardtag.corpus.scores import Counts
from shardtag.corpus.sources import Block, Source
from shardtag.jobs.runner import Corpus, Resources, Runner
from shardtag.jobs.streaming import map_blocks
from shardtag.tasks.model import Model
from shardtag.tasks.task import Task

if TYPE_CHECKING:
    from shardtag.jobs.step import Broadcast, MixedBlock


class ThreadRunner(Runner):
    def __init__(self, resources: Resources) -> None:
        if resources.mrjob_args:
            raise ShardtagError("options after -- are mrjob's, which -r threads does not use; try -r local")
        super().__init__(resources)
        self._pool = ThreadPoolExecutor(self.cores)
        self._closed = threading.Event()

    def read_corpus(self, task: Task, sources: Sequence[Source]) -> Corpus:
        from shardtag.jobs.shards import SpooledCorpus

        return SpooledCorpus(task, sources, self.scratch)

    def epoch(self, broadcast: "Broadcast", inputs: list[str]) -> Iterable["MixedBlock"]:
        from shardtag.jobs.pooled_epoch import pooled_epoch

        return pooled_epoch(broadcast, inputs, self._pool, self.cores, self.scratch, self._closed)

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
