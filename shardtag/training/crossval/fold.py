"""The training of one fold. It gives the weights that `train` would, but neither calibrates nor saves them."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from shardtag.corpus.io.sources import Source
from shardtag.corpus.stats import CorpusStats
from shardtag.jobs.core.shards import SpooledCorpus
from shardtag.jobs.runners.base import Runner
from shardtag.storage.temporary import temporary_folder
from shardtag.tasks.model import StoredModel
from shardtag.tasks.task import Task
from shardtag.training.data import GoldData
from shardtag.training.training import Training
from shardtag.training.work_dir import open_work_dir


class _Selection(GoldData):
    """Examples that have been read and counted already."""

    def __init__(self, runner: Runner, examples: list[bytes], stats: CorpusStats) -> None:
        self.corpus = corpus = SpooledCorpus(runner.scratch, runner.store_shards)
        runner.cleanup.callback(corpus.close)
        corpus.add(examples, stats.tokens)
        self.stats = corpus.stats = stats


@dataclass(frozen=True)
class FoldTraining(Training):
    """It learns from packed examples in place of sources."""

    examples: list[bytes] = field(default_factory=list)
    stats: CorpusStats = field(default_factory=CorpusStats)

    calibrates = False

    @staticmethod
    def of(whole: Training, examples: list[bytes], stats: CorpusStats) -> "FoldTraining":
        """Return the training on a part of another's data. It gets its own list of classes, since it empties that."""
        shared = replace(whole, sources=(), classes=list(whole.classes))
        return FoldTraining(**vars(shared), examples=examples, stats=stats)

    def run(self, runner: Runner) -> StoredModel:
        with (
            temporary_folder() as scratch,
            open_work_dir(self._own_work_dir(runner, scratch), runner.files) as work,
        ):
            try:
                with runner.begun("crossval", work.scratch, work.remote_scratch):
                    return self._train(runner, work, None)
            finally:
                work.remove_checkpoint()  # no later run could find it

    def _own_work_dir(self, runner: Runner, scratch: str) -> str:
        """Name it after a temporary folder, so that folds and runs may share the user's directory."""
        if self.work_dir:
            return f"{self.work_dir.rstrip('/')}/{os.path.basename(scratch)}"
        return runner.default_work_dir(f"{scratch}/fold")

    def _data(self, runner: Runner, reader: Task, gold: Sequence[Source]) -> GoldData:
        return _Selection(runner, self.examples, self.stats)
