"""The epochs of one stage.

An epoch is one step of the runner: the shards learn from the same weights, and their changes are mixed into new ones.
The dev data is scored in the next step, on the weights that it starts from. The driver sees only counts and scores.
"""

import math
import time
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from shardtag.errors import ShardtagError
from shardtag.jobs.core.broadcast import Broadcast
from shardtag.jobs.core.context import EpochContext
from shardtag.jobs.core.dev_shard import DevScores
from shardtag.jobs.core.map_and_mix import MixedBlock
from shardtag.jobs.core.passes import Report
from shardtag.jobs.core.stage_context import StageContext
from shardtag.jobs.core.stored_table import StoredTable
from shardtag.jobs.runners.base import Shards
from shardtag.training.checkpoint import Checkpoint
from shardtag.training.history import Epoch, ShardEpoch
from shardtag.training.saving import Saver
from shardtag.training.steps import Steps


@dataclass(frozen=True)
class Epochs:
    """Takes a stage's state from one epoch to the next."""

    steps: Steps
    fixed: StageContext
    numbered_shards: str | None
    dev: Shards | None
    headline: str  # the dev score that chooses the best epoch
    pruned: Callable[[StoredTable], StoredTable]
    saver: Saver
    on_epoch: Callable[[Epoch], None]  # is called once an epoch has its checkpoint and any scores

    def awaits_scores(self, state: Checkpoint) -> bool:
        return self.dev is not None and state.lacks_scores

    def next(self, state: Checkpoint) -> Checkpoint:
        """Return the state after one more epoch, and start to save it."""
        started = time.monotonic()
        context = self._context(state)
        try:
            weights, reports = self.steps.completed(self._results(state, context, self.steps.shards), context)
        except Exception:
            self.saver.saved()  # a failed epoch must not cost the one before it
            raise
        epoch = _record(context.broadcast, reports, time.monotonic() - started)
        state = self._saved_with_scores()
        state = replace(state, weights=weights, history=[*state.history, epoch])
        self.saver.save(state, self.on_epoch if self.dev is None else None)
        return state

    def scored(self, state: Checkpoint) -> Checkpoint:
        """Return the state with its last epoch's scores, from a step that learns nothing, and start to save it."""
        deque(self._results(state, self._context(state), None), 0)
        state = self._saved_with_scores()
        self.saver.save(state)
        return state

    def _saved_with_scores(self) -> Checkpoint:
        state = self.saver.saved()
        if self.awaits_scores(state):
            raise ShardtagError("the epoch failed: the dev data's scores are missing")
        return state

    def _context(self, state: Checkpoint) -> EpochContext:
        threshold = self.pruned(state.weights).threshold if self.awaits_scores(state) else 0
        broadcast = replace(
            self.fixed.broadcast, epoch=len(state.epochs) + 1, weights=state.weights, pruning_threshold=threshold
        )
        context = self.steps.context(self.fixed.stage, broadcast)
        return replace(context, numbered_shards=self.numbered_shards, kept=self.fixed)

    def _results(self, state: Checkpoint, context: EpochContext, shards: Shards | None) -> Iterator[MixedBlock]:
        """Run a step, and yield its blocks. Any scores go into the saver's state as soon as they come."""
        for result in self.steps.runner.epoch(context, shards, self.dev if self.awaits_scores(state) else None):
            if isinstance(result, DevScores):
                scored = self._with_scores(self.saver.saved(), result)
                self.saver.hold(scored)
                self.on_epoch(scored.history[-1])
            else:
                yield result

    def _with_scores(self, state: Checkpoint, result: DevScores) -> Checkpoint:
        if not state.best_epoch or result.scores[self.headline] > state.epochs[state.best_epoch - 1].dev[self.headline]:
            state = replace(state, best=state.weights, best_epoch=len(state.epochs))
        last = state.history[-1]
        return state.with_last(replace(last, dev=result.scores, phases={**last.phases, "dev": result.seconds}))


def _record(broadcast: Broadcast, reports: list[Report], seconds: float) -> Epoch:
    return Epoch(
        stage=broadcast.stage_name,
        number=broadcast.epoch,
        errors=sum(report.errors for report in reports),
        loss=math.fsum(report.loss for report in reports),
        updates=sum(report.updates for report in reports),
        non_violations=sum(report.non_violations for report in reports),
        seconds=seconds,
        dev={},
        shards=[ShardEpoch(each.errors, each.updates, each.cpu_seconds, each.search_seconds) for each in reports],
        phases={"map and mix": seconds},
    )
