"""One epoch as plain functions, which every runner calls: map each shard, mix each block, check the result."""

import itertools
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, fields
from functools import cached_property
from typing import Any, NamedTuple, TypedDict

import numpy as np

from shardtag.errors import ShardtagError
from shardtag.features.keys import named_key
from shardtag.features.store import Store
from shardtag.features.table import Table
from shardtag.jobs.sharding import permute
from shardtag.learning.learner import Learner
from shardtag.learning.mixing import mix, total
from shardtag.learning.own_rules import find_rule
from shardtag.tasks.container import Bytes, pack, unpack
from shardtag.tasks.options import TRIGGERS, Options
from shardtag.tasks.registry import make_task
from shardtag.tasks.stages import Chunk, Gather, Stage, Train
from shardtag.tasks.task import Inventory

BLOCK_BYTES = 1 << 20


@dataclass(frozen=True)
class Broadcast:
    """All that a task needs besides its input."""

    options: Options
    inventory: Inventory
    stage_name: str
    epoch: int
    shards: int
    blocks: int
    tables: dict[str, Table]  # from earlier stages
    weights: Table

    @cached_property
    def stage(self) -> Stage:
        return {each.name: each for each in make_task(self.options, self.inventory).plan()}[self.stage_name]

    @property
    def title(self) -> str:
        return f"{self.stage.name} epoch {self.epoch}" if isinstance(self.stage, Train) else self.stage.name

    @property
    def data_bytes(self) -> int:
        """About how much a mapper holds, in the form in which it is shipped."""
        return self.blocks * BLOCK_BYTES + sum(table.nbytes for table in self.tables.values())

    def pack(self) -> list[Bytes]:
        return pack(
            "broadcast",
            {field.name: getattr(self, field.name) for field in fields(self)} | {"options": asdict(self.options)},
        )

    @staticmethod
    def unpack(data: Bytes, name: str) -> "Broadcast":
        content: dict[str, Any] = unpack("broadcast", data, name)
        return Broadcast(**{**content, "options": Options(**content["options"])})


class Report(TypedDict):
    examples: int
    errors: int
    loss: float
    updates: int
    non_violations: int
    cpu_seconds: float


class ShardBlock(NamedTuple):
    """A shard's changes in one block. Each has the report, since mixing may need every shard's errors."""

    shard: int
    report: Report
    changes: Table


class MixedBlock(NamedTuple):
    block: int
    reports: list[Report]
    changes: Table


def map_shard(
    broadcast: Broadcast, shard: int, chunks: Iterable[Chunk], spare: list[Store] | None = None
) -> list[ShardBlock]:
    """One pass over a shard. The result has an item for every block, in order.

    A process that maps many shards from one broadcast passes the same `spare` list, to load the weights only once.
    """
    started = time.thread_time()
    report = Report(examples=0, errors=0, loss=0.0, updates=0, non_violations=0, cpu_seconds=0.0)

    def counted() -> Iterator[Chunk]:
        for chunk in chunks:
            report["examples"] += chunk["examples"]
            yield chunk

    stage = broadcast.stage
    if isinstance(stage, Gather):
        changes = stage.count(broadcast.tables, counted()).take()
        changes = changes.holding(count=changes["count"])
    else:
        learner = _learn(broadcast, stage, shard, counted(), spare)
        changes = learner.take_changes(broadcast.options.average)
        report["errors"], report["loss"] = learner.errors, learner.loss
        report["updates"], report["non_violations"] = learner.updates, learner.non_violations
    report["cpu_seconds"] = time.thread_time() - started
    return [ShardBlock(shard, report, block) for block in changes.split(broadcast.blocks)]


def _learn(
    broadcast: Broadcast, stage: Train, shard: int, chunks: Iterable[Chunk], spare: list[Store] | None
) -> Learner:
    options, vocabulary = broadcast.options, None
    if stage.vocabulary:
        counts = broadcast.tables[stage.vocabulary]
        vocabulary = Store(counts.holding(weight=counts["count"]), 1)
    try:
        weights = (spare or []).pop()
    except IndexError:
        weights = Store(broadcast.weights, len(stage.labels))
    learner = Learner(weights, TRIGGERS[options.trigger], options.learner == "perceptron", options.C, vocabulary)
    seeds = (named_key(f"{options.seed} {broadcast.epoch} {shard} {draw}") for draw in itertools.count())
    for search in stage.searches(weights, broadcast.tables, ({**chunk, "seed": next(seeds)} for chunk in chunks)):
        order = np.arange(search.examples, dtype=np.uint64)
        learner.learn(search, permute(order, len(order), next(seeds)) if options.shuffle else order)
    if spare is not None:
        learner.undo()
        spare.append(weights)
    return learner


def mix_block(broadcast: Broadcast, block: int, parts: Iterable[ShardBlock]) -> MixedBlock:
    parts = sorted(parts, key=lambda part: part.shard)
    _expect_once("shard", [part.shard for part in parts], broadcast.shards)
    stage, reports = broadcast.stage, [part.report for part in parts]
    rule = total if isinstance(stage, Gather) else find_rule(broadcast.options.mixing)
    mixed = mix([part.changes for part in parts], [report["errors"] for report in reports], rule)
    if isinstance(stage, Gather):
        mixed = mixed.where(mixed["count"] >= stage.least)
    return MixedBlock(block, reports, mixed)


def complete(mixed: Iterable[MixedBlock], blocks: int) -> list[MixedBlock]:
    """All the blocks, in order."""
    mixed = sorted(mixed, key=lambda item: item.block)
    _expect_once("block", [item.block for item in mixed], blocks)
    return mixed


def _expect_once(what: str, numbers: Sequence[int], count: int) -> None:
    seen = Counter(numbers)
    for number in sorted({*seen, *range(count)}):
        if seen[number] != (0 <= number < count):
            fault = f"reported {seen[number]} times" if seen[number] else "is missing"
            raise ShardtagError(f"the epoch failed: {what} {number} of {count} {fault}")
