"""One epoch as plain functions, which every runner calls: map each shard, mix each block, check the result."""

import itertools
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np

from shardtag.errors import ShardtagError
from shardtag.features.keys import named_key
from shardtag.features.store import Store
from shardtag.features.table import Table
from shardtag.jobs.core.sharding import permute
from shardtag.learning.learner import Learner
from shardtag.learning.mixing import mix, total
from shardtag.learning.own_rules import find_rule
from shardtag.storage.local import Bytes
from shardtag.tasks.container import pack, unpack
from shardtag.tasks.label_set import LabelSet
from shardtag.tasks.options import TRIGGERS, Options
from shardtag.tasks.registry import make_task
from shardtag.tasks.stages import Chunk, Gather, Stage, Train

BLOCK_BYTES = 1 << 20


@dataclass(frozen=True)
class Broadcast:
    """What the driver sends to every task of an epoch: all that it needs besides its input."""

    options: Options
    labels: LabelSet
    stage_name: str
    epoch: int
    shards: int
    blocks: int
    tables: dict[str, Table]  # from earlier stages
    weights: Table

    @cached_property
    def stage(self) -> Stage:
        return {each.name: each for each in make_task(self.options, self.labels).plan()}[self.stage_name]

    @property
    def title(self) -> str:
        return f"{self.stage.name} epoch {self.epoch}" if isinstance(self.stage, Train) else self.stage.name

    @property
    def data_bytes(self) -> int:
        """About how much a mapper holds, in the form in which it is shipped."""
        return self.blocks * BLOCK_BYTES + sum(table.nbytes for table in self.tables.values())

    def pack(self) -> list[Bytes]:
        content = {field.name: getattr(self, field.name) for field in fields(self)}
        return pack("broadcast", content | {"options": asdict(self.options), "labels": self.labels.to_record()})

    @staticmethod
    def unpack(data: Bytes, name: str) -> "Broadcast":
        content: dict[str, Any] = unpack("broadcast", data, name)
        content["options"] = Options(**content["options"])
        content["labels"] = LabelSet.from_record(content["labels"])
        return Broadcast(**content)


@dataclass
class Report:
    """What happened in one pass over one shard."""

    examples: int = 0
    errors: int = 0
    loss: float = 0.0
    updates: int = 0
    non_violations: int = 0
    cpu_seconds: float = 0.0


@dataclass(frozen=True)
class ShardBlock:
    """A shard's changes in one block of the weights. Each has the report, since mixing may need the errors."""

    shard: int
    report: Report
    changes: Table

    def as_record(self) -> list[Any]:
        return [self.shard, vars(self.report), self.changes]

    @staticmethod
    def from_record(record: list[Any]) -> "ShardBlock":
        shard, report, changes = record
        return ShardBlock(shard, Report(**report), changes)


@dataclass(frozen=True)
class MixedBlock:
    """All the shards' changes in one block, mixed, and their reports in order."""

    block: int
    reports: list[Report]
    changes: Table

    def as_record(self) -> list[Any]:
        return [self.block, list(map(vars, self.reports)), self.changes]

    @staticmethod
    def from_record(record: list[Any]) -> "MixedBlock":
        block, reports, changes = record
        return MixedBlock(block, [Report(**report) for report in reports], changes)


def map_shard(
    broadcast: Broadcast, shard: int, chunks: Iterable[Chunk], spare: list[Store] | None = None
) -> list[ShardBlock]:
    """Learn from a shard, or count it, in one pass. The result has an item for every block, in order.

    A process that maps many shards from one broadcast passes the same `spare` list, to load the weights only once.
    """
    started = time.thread_time()
    report = Report()

    def counted() -> Iterator[Chunk]:
        for chunk in chunks:
            report.examples += chunk["examples"]
            yield chunk

    stage = broadcast.stage
    if isinstance(stage, Gather):
        changes = stage.count(broadcast.tables, counted())
        changes = changes.with_arrays(count=changes["count"])
    else:
        learner = _learn(broadcast, stage, shard, counted(), spare)
        changes = learner.take_changes(broadcast.options.average)
        report = Report(report.examples, learner.errors, learner.loss, learner.updates, learner.non_violations)
    report.cpu_seconds = time.thread_time() - started
    return [ShardBlock(shard, report, block) for block in changes.split(broadcast.blocks)]


def _learn(
    broadcast: Broadcast, stage: Train, shard: int, chunks: Iterable[Chunk], spare: list[Store] | None
) -> Learner:
    options = broadcast.options
    vocabulary = None
    if stage.vocabulary:
        counts = broadcast.tables[stage.vocabulary]
        vocabulary = Store(counts.with_arrays(weight=counts["count"]), 1)
    try:  # another thread may take the last one at any moment
        weights = (spare or []).pop()
    except IndexError:
        weights = Store(broadcast.weights, len(stage.labels))
    rival = TRIGGERS[stage.trigger or options.trigger]
    room = None if stage.room is None else (stage.room - len(broadcast.weights)) // broadcast.shards
    admissions = named_key(f"{options.seed} {broadcast.epoch} {shard}")
    learner = Learner(weights, rival, options.learner == "perceptron", options.C, vocabulary, room, admissions)
    seeds = (named_key(f"{options.seed} {broadcast.epoch} {shard} {draw}") for draw in itertools.count())
    for search in stage.searches(weights, broadcast.tables, ({**chunk, "seed": next(seeds)} for chunk in chunks)):
        order = np.arange(search.examples, dtype=np.uint64)
        learner.learn(search, permute(order, len(order), next(seeds)) if options.shuffle else order)
    if spare is not None:
        learner.undo()
        spare.append(weights)
    return learner


def mix_block(broadcast: Broadcast, block: int, parts: Iterable[ShardBlock]) -> MixedBlock:
    """Mix what every shard changed in one block."""
    parts = sorted(parts, key=lambda part: part.shard)
    _expect_once("shard", [part.shard for part in parts], broadcast.shards)
    stage = broadcast.stage
    reports = [part.report for part in parts]
    rule = total if isinstance(stage, Gather) else find_rule(broadcast.options.mixing)
    mixed = mix([part.changes for part in parts], [report.errors for report in reports], rule)
    if isinstance(stage, Gather):
        mixed = mixed.where(mixed["count"] >= stage.least)
    return MixedBlock(block, reports, mixed)


def complete(mixed: Iterable[MixedBlock], blocks: int) -> list[MixedBlock]:
    """Put the blocks in order, and fail unless each came exactly once."""
    mixed = sorted(mixed, key=lambda item: item.block)
    _expect_once("block", [item.block for item in mixed], blocks)
    return mixed


def _expect_once(what: str, numbers: Sequence[int], count: int) -> None:
    seen = Counter(numbers)
    for number in sorted({*seen, *range(count)}):
        expected = 1 if 0 <= number < count else 0
        if seen[number] != expected:
            fault = f"reported {seen[number]} times" if seen[number] else "is missing"
            raise ShardtagError(f"the epoch failed: {what} {number} of {count} {fault}")
