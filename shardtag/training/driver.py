"""The loop over stages and epochs.

In an epoch the runner has every shard learn from the same weights, and mixes their changes. The driver then applies
those changes, scores the dev data, writes a checkpoint, and stops or goes on.
"""

import itertools
import logging
import math
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace

from shardtag.corpus.cells import Cells
from shardtag.corpus.scores import Scores
from shardtag.decoding import posterior
from shardtag.errors import Notice, ShardtagError, option
from shardtag.features.table import Table
from shardtag.jobs.core.map_and_mix import BLOCK_BYTES, Broadcast, MixedBlock, Report, complete
from shardtag.jobs.runners.base import Runner, Shards
from shardtag.learning.averaging import advance, predicting_weights, starting_weights
from shardtag.learning.mixing import mix, total
from shardtag.learning.pruning import pruned
from shardtag.tasks.calibration import calibrate
from shardtag.tasks.model import StoredModel
from shardtag.tasks.stages import Gather, Stage, Tables, Train
from shardtag.tasks.stats import CorpusStats
from shardtag.tasks.task import Task
from shardtag.training.checkpoint import Checkpoint
from shardtag.training.history import Epoch, ShardEpoch
from shardtag.training.stopping import Limits, reason_to_stop
from shardtag.training.work_dir import WorkDir

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Driver:
    """Trains a task's stages in turn, on shards that the runner has made."""

    task: Task
    stats: CorpusStats
    shards: Shards
    dev: Cells | None
    runner: Runner
    work: WorkDir
    on_epoch: Callable[[Epoch], None]
    initial: Tables  # of the model to go on from

    def run(self, state: Checkpoint, limits: Limits) -> StoredModel:
        """Train from a checkpoint to the end of the last stage."""
        plan = self.task.plan()
        for stage, following in itertools.pairwise(plan):
            if stage.name != state.stage:
                continue  # it was done before the checkpoint
            if isinstance(stage, Gather):
                table = self._gather(state, stage)
                state = replace(
                    state, tables={name: each for name, each in state.tables.items() if name != stage.replaces}
                )
            else:
                # Most of the time is for the last stage.
                deadline = time.monotonic() + (limits.deadline - time.monotonic()) / 5
                state = self._train(state, stage, Limits(stage.epochs, deadline=deadline, fixed=True), dev=None)
                table = _final_weights(state)
            weights = starting_weights(self.task.options.average)
            state = replace(state, stage=following.name, tables={**state.tables, stage.name: table}, weights=weights)
        last = plan[-1]
        assert isinstance(last, Train)
        if last.epochs and not limits.epochs and last.epochs < limits.max_epochs:
            limits = replace(limits, max_epochs=last.epochs, fixed=True)
        model = self._model(self._train(state, last, limits, self.dev))
        if self.dev is None or len(last.labels) > posterior.MOST_LABELS:
            return model
        return replace(model, labels=replace(model.labels, calibration=calibrate(model, self.dev)))

    def _gather(self, state: Checkpoint, stage: Gather) -> Table:
        """The stage's counts over the corpus, added to those of the initial model."""
        table = Table.join([block.changes for block in self._map_and_mix(state, stage, 1)])
        if stage.name in self.initial:
            table = mix([self.initial[stage.name], table], [0, 0], total)
        if stage.least > 1 and not len(table) and not self.initial:
            raise ShardtagError(f"{stage.name}: none comes {stage.least:,} times: lower {option('min_count')}")
        log.info(f"{stage.name}: {len(table.keys):,} gathered")
        return table

    def _train(self, state: Checkpoint, stage: Train, limits: Limits, dev: Cells | None) -> Checkpoint:
        """Run epochs until a rule says to stop."""
        done = len(state.epochs)
        limit = limits.epochs or limits.max_epochs
        if done > limit:
            raise ShardtagError(f"cannot resume: the checkpoint has {done} epochs, more than the limit of {limit}")
        if not done:
            state = replace(state, weights=starting_weights(self.task.options.average, self.initial.get(stage.name)))
        examples = stage.passes * self.stats.examples
        by_loss = (stage.trigger or self.task.options.trigger) == "cost"
        # Each checkpoint is written while the next epoch runs.
        with ThreadPoolExecutor(1) as writer:
            saving: Future[None] = writer.submit(lambda: None)
            while not (reason := reason_to_stop(state.epochs, limits, state.best_epoch, examples, by_loss)):
                state = self._epoch(state, stage, dev)
                saving.result()
                saving = writer.submit(self._save, state)
            saving.result()
        log.info(Notice(f"{stage.name}: stopped after epoch {len(state.epochs)}: {reason}"))
        if state.best_epoch:
            log.info("%s: keeping epoch %d, the best on the dev data", stage.name, state.best_epoch)
        return state

    def _save(self, state: Checkpoint) -> None:
        self.work.write_checkpoint(state.pack())
        self.on_epoch(state.history[-1])

    def _epoch(self, state: Checkpoint, stage: Train, dev: Cells | None) -> Checkpoint:
        """The state after one more epoch, which is scored and added to the history."""
        started = time.monotonic()
        number = len(state.epochs) + 1
        weights, reports = self._next_weights(state, stage, number)
        state = replace(state, weights=weights)
        scores: Scores = {}
        if dev is not None:
            latest = self._model(replace(state, best=None))
            scores = latest.scorer.scores(latest.count(dev))
            headline = latest.scorer.headline
            if number == 1 or scores[headline] > state.epochs[state.best_epoch - 1].dev[headline]:
                state = replace(state, best=predicting_weights(weights), best_epoch=number)
        epoch = Epoch(
            stage=stage.name,
            number=number,
            errors=sum(report.errors for report in reports),
            loss=math.fsum(report.loss for report in reports),
            updates=sum(report.updates for report in reports),
            non_violations=sum(report.non_violations for report in reports),
            seconds=time.monotonic() - started,
            dev=scores,
            shards=[ShardEpoch(report.errors, report.updates, report.cpu_seconds) for report in reports],
        )
        return replace(state, history=[*state.history, epoch])

    def _next_weights(self, state: Checkpoint, stage: Train, number: int) -> tuple[Table, list[Report]]:
        """The weights with one epoch's mixed changes applied, block by block, and each shard's report."""
        mixed = self._map_and_mix(state, stage, number)
        old = state.weights.split(len(mixed))
        shards = state.identity.shards
        with ThreadPoolExecutor(self.runner.cores) as pool:
            blocks = list(pool.map(lambda weights, new: advance(weights, new.changes, number, shards), old, mixed))
        reports = mixed[0].reports
        mixed.clear()  # makes room for the joined copy
        return Table.join(blocks), reports

    def _map_and_mix(self, state: Checkpoint, stage: Stage, number: int) -> list[MixedBlock]:
        """Send the weights to every shard, and get back their mixed changes, in blocks of keys."""
        task = self.task
        shards = state.identity.shards
        weights = state.weights.with_arrays(weight=state.weights["weight"])  # without their average and velocity
        expected_bytes = max(weights.nbytes, self.stats.tokens * stage.bytes_per_token // shards)
        blocks = max(expected_bytes // BLOCK_BYTES, 4 * (self.runner.resources.reducers or 1))
        broadcast = Broadcast(task.options, task.labels, stage.name, number, shards, blocks, state.tables, weights)
        mixed = complete(self.runner.epoch(broadcast, self.shards), blocks)
        seen = sum(report.examples for report in mixed[0].reports)
        if seen != self.stats.examples:
            raise ShardtagError(f"the epoch failed: the shards held {seen:,} of {self.stats.examples:,} examples")
        return mixed

    def _model(self, state: Checkpoint) -> StoredModel:
        training = {
            "examples": self.stats.examples,
            "tokens": self.stats.tokens,
            "shards": state.identity.shards,
            "epochs": state.best_epoch or len(state.epochs),
        }
        tables = {**state.tables, state.stage: _final_weights(state)}
        kept = {stage.name: tables[stage.name] for stage in self.task.plan() if stage.kept}
        return StoredModel(self.task.options, self.task.labels, kept, training)


def _final_weights(state: Checkpoint) -> Table:
    """The best weights on the dev data, or else the latest, pruned as a model holds them."""
    weights = predicting_weights(state.weights) if state.best is None else state.best
    return pruned(weights, state.identity.options.prune)
