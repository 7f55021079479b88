"""The review of an epoch: scoring the dev data and writing the checkpoint, while the next epoch runs."""

from collections import Counter
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import ExitStack
from dataclasses import dataclass, replace

from shardtag.corpus.cells import Cells
from shardtag.corpus.scores import Counts
from shardtag.features.arrays import Map
from shardtag.jobs.core.pool import Pool
from shardtag.learning.averaging import predicting_weights
from shardtag.tasks.examples import in_batches
from shardtag.tasks.model import StoredModel
from shardtag.training.checkpoint import Checkpoint
from shardtag.training.history import Epoch, timed
from shardtag.training.work_dir import WorkDir

BATCH_TOKENS = 10_000


@dataclass(frozen=True)
class Reviewing:
    """What a review needs."""

    dev: Cells | None
    model_of: Callable[[Checkpoint], StoredModel]
    work: WorkDir
    on_epoch: Callable[[Epoch], None]
    map: Map


class Reviewer(ExitStack):
    """A context in which epochs are reviewed in the background, one at a time."""

    def __init__(self, needs: Reviewing, state: Checkpoint) -> None:
        super().__init__()
        self._needs = needs
        self._dev = [] if needs.dev is None else in_batches(needs.dev, BATCH_TOKENS)
        self._thread = self.enter_context(Pool(1))
        self._latest: Future[Checkpoint] = self._thread.submit(lambda: state)

    def start(self, state: Checkpoint) -> None:
        self._latest = self._thread.submit(self._review, state)

    def result(self) -> Checkpoint:
        """The state that was last started, with its scores, once it is saved."""
        return self._latest.result()

    def _review(self, state: Checkpoint) -> Checkpoint:
        phases = dict(state.history[-1].phases)
        if self._dev:
            with timed(phases, "dev"):
                state = self._scored(state)
        with timed(phases, "checkpoint"):
            self._needs.work.write_checkpoint(_with_last(state, phases=phases).pack())
        state = _with_last(state, phases=phases)
        self._needs.on_epoch(state.history[-1])
        return state

    def _scored(self, state: Checkpoint) -> Checkpoint:
        model = self._needs.model_of(replace(state, best=None))
        model.pipeline  # noqa: B018 (made once, before the threads ask for it)
        scores = model.scorer.scores(sum(map(Counter, self._needs.map(model.count, self._dev)), Counts()))
        headline = model.scorer.headline
        if not state.best_epoch or scores[headline] > state.epochs[state.best_epoch - 1].dev[headline]:
            state = replace(state, best=predicting_weights(state.weights), best_epoch=len(state.epochs))
        return _with_last(state, dev=scores)


def _with_last(state: Checkpoint, **fields: object) -> Checkpoint:
    """The state with other values in the record of its last epoch."""
    return replace(state, history=[*state.history[:-1], replace(state.history[-1], **fields)])  # type: ignore[arg-type]
