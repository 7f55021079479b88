"""One epoch as plain functions, which every runner calls: map each shard, mix each block, check the result."""

import time
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple, TypedDict

from shardtag.corpus.errors import ShardtagError
from shardtag.features.store import Store
from shardtag.features.table import Table
from shardtag.learning.learner import Learner
from shardtag.learning.mixing import RULES, mix
from shardtag.tasks.container import Bytes, pack, unpack
from shardtag.tasks.options import TRIGGERS, Options
from shardtag.tasks.registry import make_task
from shardtag.tasks.task import Chunk, Inventory


@dataclass(frozen=True)
class Broadcast:
    """All that a mapper needs besides its shard."""

    options: Options
    inventory: Inventory
    stage: int
    shards: int
    blocks: int
    tables: dict[str, Table]  # from earlier stages
    weights: Table

    def pack(self) -> list[Bytes]:
        return pack("broadcast", {**vars(self), "options": asdict(self.options)})

    @staticmethod
    def unpack(data: Bytes, name: str) -> "Broadcast":
        fields: dict[str, Any] = unpack("broadcast", data, name)
        return Broadcast(**{**fields, "options": Options(**fields["options"])})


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


def map_shard(broadcast: Broadcast, shard: int, chunks: Iterable[Chunk]) -> list[ShardBlock]:
    """One online pass over a shard. The result has an item for every block, in order."""
    started = time.thread_time()
    learner = _learn(broadcast, chunks)
    changes = learner.take_changes(broadcast.options.average)
    report = Report(
        examples=learner.examples,
        errors=learner.errors,
        loss=learner.loss,
        updates=learner.updates,
        non_violations=learner.non_violations,
        cpu_seconds=time.thread_time() - started,
    )
    return [ShardBlock(shard, report, block) for block in changes.split(broadcast.blocks)]


def _learn(broadcast: Broadcast, chunks: Iterable[Chunk]) -> Learner:
    options = broadcast.options
    stage = make_task(options, broadcast.inventory).stages()[broadcast.stage]
    weights = Store(broadcast.weights, stage.labels)
    learner = Learner(weights, TRIGGERS[options.trigger], options.learner == "perceptron", options.C)
    for search in stage.searches(weights, broadcast.tables, chunks):
        learner.learn(search)
    return learner


def mix_block(block: int, parts: Iterable[ShardBlock], shards: int, mixing: str) -> MixedBlock:
    parts = sorted(parts, key=lambda part: part.shard)
    _expect_once("shard", [part.shard for part in parts], shards)
    reports = [part.report for part in parts]
    changes = mix([part.changes for part in parts], [report["errors"] for report in reports], RULES[mixing])
    return MixedBlock(block, reports, changes)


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
