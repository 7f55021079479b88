"""The embedded runner. It imports what training needs only when it trains, so that `predict` starts sooner."""

import threading
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import TYPE_CHECKING, Any

from shardtag.corpus.faults import Bad
from shardtag.corpus.sources import Source
from shardtag.errors import ShardtagError
from shardtag.jobs.runners.base import Corpus, Resources, Runner
from shardtag.jobs.runners.streaming import map_blocks
from shardtag.tasks.model import StoredModel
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
        from shardtag.jobs.runners.pooled_epoch import pooled_epoch

        return pooled_epoch(broadcast, inputs, self._pool, self.cores, self.scratch, self._closed)

    def apply(self, model: StoredModel, sources: Sequence[Source], gold: bool) -> Iterator[tuple[Any, Bad]]:
        return map_blocks(partial(model.apply, gold=gold), model.task, sources, gold, self.cores)

    def close(self) -> None:
        self._closed.set()
        self._pool.shutdown(cancel_futures=True)
