"""Calibrating a model that has no dev data.

The model must learn from every sentence, so it has none left to be calibrated on. A pilot model stands in for it: one
that is trained briefly, on the driver, with some sentences held out.
"""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from shardtag.components.component import Component
from shardtag.components.label_set import Calibration
from shardtag.components.stages import Count
from shardtag.corpus.batch import Batch
from shardtag.features.arrays import Map
from shardtag.features.table import Table
from shardtag.jobs.core.block_files import BlockFiles
from shardtag.jobs.core.broadcast import Broadcast, stored_resources
from shardtag.jobs.core.collecting import collect_model
from shardtag.jobs.core.context import EpochContext
from shardtag.jobs.core.stored_table import StoredTable
from shardtag.learning.averaging import starting_weights
from shardtag.tasks.calibration import calibrate
from shardtag.tasks.model import StoredModel
from shardtag.tasks.task import Task
from shardtag.training.history import Epoch
from shardtag.training.in_memory import Shard, one_pass, shards_of

BUDGET = 0.08  # of the tokens that the training went through
FEWEST_ANSWERS, MOST_TOKENS = 10_000, 250_000  # that it reads, if the corpus has them
MOST_HELD_OUT = 6_000  # answers
HELD_OUT_RUNS = 10
LEAST_CEILING = 0.5  # a pilot whose surest answers are mostly wrong has learnt too little to stand for the model
SHARDS = 2
BLOCKS = 4


@dataclass(frozen=True)
class PilotFit:
    """A pilot model's calibration, and the norm of its last stage's weights."""

    calibration: Calibration
    stage_name: str
    norm: float

    def extrapolated(self, model: StoredModel) -> Calibration:
        """Scale the calibration to the model. On dev data, scores and odds grow as the fourth root of |w|."""
        fitted = self.calibration
        # Rounded, so that the last bits of a machine's sums do not show.
        growth = round(max((_norm(model, self.stage_name) / self.norm) ** 0.25, 1), 2)
        right, wrong = fitted.ceiling * growth ** model.task.steps[-1].pilot_lag, 1 - fitted.ceiling
        return Calibration(round(fitted.temperature * growth, 4), round(right / (right + wrong), 3))


@dataclass(frozen=True)
class Pilot:
    """A short training, in proportion to one that went through a corpus of `tokens` in these epochs."""

    task: Task
    tokens: int
    history: Sequence[Epoch]
    files: BlockFiles  # of its own
    map: Map
    cores: int

    def fit(self, sample: Batch) -> PilotFit | None:
        """Return the fit to a corpus's first MOST_TOKENS, or None if it has too few sentences to learn from."""
        component = self.task.steps[-1]
        share = min(BUDGET * self.history[-1].number, component.pilot_share)
        tokens = max(share * self.tokens, FEWEST_ANSWERS * component.tokens_per_answer)
        examples = sample.where(np.cumsum(sample.sizes()) <= tokens)
        held_out = _held_out(examples, component)
        if held_out.all() or not held_out.any():
            return None
        pilot = self._trained(examples.where(~held_out))
        fitted = calibrate(pilot, examples.where(held_out), self.map)
        last = self.history[-1].stage
        return PilotFit(fitted, last, _norm(pilot, last)) if fitted and fitted.ceiling >= LEAST_CEILING else None

    def _trained(self, examples: Batch) -> StoredModel:
        shards = shards_of(self.task, examples, SHARDS, self.map)
        epochs = Counter(epoch.stage for epoch in self.history)
        resources = stored_resources(self.task, self.files)
        tables: dict[str, StoredTable] = {}
        for stage in self.task.plan():
            if isinstance(stage, Count):
                start = self.task.initial.get(stage.name, Table.empty("count"))
                own_epochs = 1
            else:
                start = starting_weights(self.task.options.average, self.task.initial_weights(stage))
                affordable = BUDGET * epochs[stage.name] * self.tokens / examples.words.tokens
                own_epochs = min(max(int(affordable), 1), epochs[stage.name])
            first = Broadcast.first(self.task, resources, len(shards), stage, tables, StoredTable.of(start, self.files))
            table = self._after_epochs(first, shards, own_epochs)
            tables[stage.name] = table if isinstance(stage, Count) else table.pruned(self.task.options.prune)
        return collect_model(self.task, tables, self.files, self.map, {})

    def _after_epochs(self, first: Broadcast, shards: list[Shard], epochs: int) -> StoredTable:
        table = first.weights
        for epoch in range(1, epochs + 1):
            broadcast = replace(first, epoch=epoch, weights=table, blocks=BLOCKS)
            table, _ = one_pass(EpochContext(broadcast, self.files, map=self.map), shards, self.cores)
        return table


def _norm(model: StoredModel, stage_name: str) -> float:
    weights = model.tables[stage_name]["weight"]
    return math.sqrt(np.einsum("i,i", weights, weights, dtype=np.float64)) + 1  # without a copy in floats


def _held_out(examples: Batch, component: Component) -> NDArray[np.bool_]:
    """Choose runs of sentences from all over the corpus. Single ones would share names and topics with the rest."""
    count = examples.words.sentences
    share = min(component.pilot_held_out, MOST_HELD_OUT * component.tokens_per_answer / max(examples.words.tokens, 1))
    runs = min(max(int(share * count), 1), HELD_OUT_RUNS)  # so that none is too short to have a sentence
    places = np.arange(count) * runs / max(count, 1)
    return places % 1 >= 1 - share
