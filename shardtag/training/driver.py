"""Chains epochs: broadcast, run a step, advance the weights, score, checkpoint, and stop or go on."""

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
from shardtag.errors import ShardtagError
from shardtag.features.table import Table
from shardtag.jobs.runners.base import Runner
from shardtag.jobs.step import BLOCK_BYTES, Broadcast, MixedBlock, Report, complete
from shardtag.learning.averaging import advance, predicting_weights, starting_weights
from shardtag.learning.mixing import mix, total
from shardtag.learning.pruning import pruned
from shardtag.tasks.calibration import calibrated
from shardtag.tasks.model import StoredModel
from shardtag.tasks.stages import Gather, Stage, Tables, Train
from shardtag.tasks.survey import Survey
from shardtag.tasks.task import Task
from shardtag.training.checkpoint import Checkpoint, Epoch
from shardtag.training.stopping import Limits, reason_to_stop
from shardtag.training.work_dir import WorkDir

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Driver:
    task: Task
    survey: Survey
    inputs: list[str]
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
                continue
            if isinstance(stage, Gather):
                table = Table.join([block.changes for block in self._step(state, stage, 1)])
                if stage.name in self.initial:
                    table = mix([self.initial[stage.name], table], [0, 0], total)
                if stage.least > 1 and not len(table) and not self.initial:
                    raise ShardtagError(f"{stage.name}: none comes {stage.least:,} times: lower --min-count")
                log.info(f"{stage.name}: {len(table.keys):,} gathered")
            else:
                # Most of the time is for the last stage.
                deadline = time.monotonic() + (limits.deadline - time.monotonic()) / 5
                state = self._train(state, stage, Limits(deadline=deadline), None)
                table = _final_weights(state)
            weights = starting_weights(self.task.options.average)
            state = replace(state, stage=following.name, tables={**state.tables, stage.name: table}, weights=weights)
        last = plan[-1]
        assert isinstance(last, Train)
        model = self._model(self._train(state, last, limits, self.dev), last)
        if self.dev is None or len(last.labels) > posterior.MOST_LABELS:
            return model
        return replace(
            model, inventory={**model.inventory, "calibration": calibrated(model.predictor, self.dev)._asdict()}
        )

    def _train(self, state: Checkpoint, stage: Train, limits: Limits, dev: Cells | None) -> Checkpoint:
        done, limit = len(state.epochs_of(stage.name)), limits.epochs or limits.max_epochs
        if done > limit:
            raise ShardtagError(f"cannot resume: the checkpoint has {done} epochs, more than the limit of {limit}")
        if not done:
            state = replace(state, weights=starting_weights(self.task.options.average, self.initial.get(stage.name)))
        examples, by_loss = stage.passes * self.survey.examples, self.task.options.trigger == "cost"
        # Each checkpoint is written while the next epoch runs.
        with ThreadPoolExecutor(1) as writer:
            saving: Future[None] = writer.submit(lambda: None)
            while True:
                epochs = state.epochs_of(stage.name)
                if reason := reason_to_stop(epochs, limits, state.best_epoch, examples, by_loss):
                    break
                state = self._epoch(state, stage, len(epochs) + 1, dev)
                saving.result()
                saving = writer.submit(self._save, state)
            saving.result()
        log.info("%s: stopped after epoch %d: %s", stage.name, len(epochs), reason)
        if state.best_epoch:
            log.info("%s: keeping epoch %d, the best on the dev data", stage.name, state.best_epoch)
        return state

    def _save(self, state: Checkpoint) -> None:
        self.work.write_checkpoint(state.pack())
        self.on_epoch(state.history[-1])

    def _epoch(self, state: Checkpoint, stage: Train, number: int, dev: Cells | None) -> Checkpoint:
        started = time.monotonic()
        weights, reports = self._advanced(state, stage, number)
        state = replace(state, weights=weights)
        scores = None
        if dev is not None:
            scores = self.task.scores(self._model(replace(state, best=None), stage).count(dev))
            headline, earlier = self.task.headline, state.epochs_of(stage.name)
            if not earlier or scores[headline] > earlier[state.best_epoch - 1]["dev"][headline]:
                state = replace(state, best=predicting_weights(weights), best_epoch=number)
        record = _record(stage.name, number, reports, time.monotonic() - started, scores)
        return replace(state, history=[*state.history, record])

    def _step(self, state: Checkpoint, stage: Stage, number: int) -> list[MixedBlock]:
        options, inventory, shards = self.task.options, self.task.inventory, state.identity.shards
        weights = state.weights.holding(weight=state.weights["weight"])
        size = max(weights.nbytes, self.survey.tokens * stage.bytes_per_token // shards)
        blocks = max(size // BLOCK_BYTES, 4 * (self.runner.resources.reducers or 1))
        broadcast = Broadcast(options, inventory, stage.name, number, shards, blocks, state.tables, weights)
        mixed = complete(self.runner.epoch(broadcast, self.inputs), blocks)
        if (seen := sum(report["examples"] for report in mixed[0].reports)) != self.survey.examples:
            raise ShardtagError(f"the epoch failed: the shards held {seen:,} of {self.survey.examples:,} examples")
        return mixed

    def _advanced(self, state: Checkpoint, stage: Train, number: int) -> tuple[Table, list[Report]]:
        mixed = self._step(state, stage, number)
        with ThreadPoolExecutor(self.runner.cores) as pool:
            old = state.weights.split(len(mixed))
            shards = state.identity.shards
            blocks = list(pool.map(lambda weights, new: advance(weights, new.changes, number, shards), old, mixed))
        reports = mixed[0].reports
        mixed.clear()  # makes room for the joined copy
        return Table.join(blocks), reports

    def _model(self, state: Checkpoint, stage: Train) -> StoredModel:
        training = {
            "examples": self.survey.examples,
            "tokens": self.survey.tokens,
            "shards": state.identity.shards,
            "epochs": state.best_epoch or len(state.epochs_of(stage.name)),
        }
        tables = {**state.tables, stage.name: _final_weights(state)}
        kept = {each.name: tables[each.name] for each in self.task.plan() if each.kept}
        return StoredModel(self.task.options, self.task.inventory, kept, training)


def _final_weights(state: Checkpoint) -> Table:
    weights = predicting_weights(state.weights) if state.best is None else state.best
    return pruned(weights, state.identity.options.prune)


def _record(stage: str, number: int, reports: list[Report], seconds: float, dev: Scores | None) -> Epoch:
    return {
        "stage": stage,
        "epoch": number,
        "errors": sum(report["errors"] for report in reports),
        "loss": math.fsum(report["loss"] for report in reports),
        "updates": sum(report["updates"] for report in reports),
        "non_violations": sum(report["non_violations"] for report in reports),
        "seconds": seconds,
        "dev": dev,
        "shards": [
            {"errors": report["errors"], "updates": report["updates"], "cpu_seconds": report["cpu_seconds"]}
            for report in reports
        ],
    }
