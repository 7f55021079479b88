"""One epoch as plain functions, which every runner calls: map each shard, mix each block, check the result."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from shardtag.components.stages import Chunk, Count
from shardtag.errors import LastingError
from shardtag.features.table import Table
from shardtag.jobs.core.block_files import BlockWriter
from shardtag.jobs.core.context import EpochContext
from shardtag.jobs.core.passes import Report, count_shard, learn_shard
from shardtag.jobs.core.stored_table import StoredBlock, StoredTable
from shardtag.learning.averaging import advance
from shardtag.learning.mixing import mix, total
from shardtag.learning.own_rules import find_rule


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
    """One block of the weights after an epoch. The first also has the shards' reports, in order."""

    block: int
    reports: list[Report]
    weights: Table | StoredBlock

    def stored(self, writer: BlockWriter) -> "MixedBlock":
        """Return the same with only the place of its weights, which are written now unless they have been."""
        return replace(self, weights=StoredBlock.of(self.weights, writer)) if isinstance(self.weights, Table) else self

    def as_record(self) -> list[Any]:
        return [self.block, list(map(vars, self.reports)), self.weights]

    @staticmethod
    def from_record(record: list[Any]) -> "MixedBlock":
        block, reports, weights = record
        weights = weights if isinstance(weights, Table) else StoredBlock.from_record(weights)
        return MixedBlock(block, [Report(**report) for report in reports], weights)


def map_shard(context: EpochContext, shard: int, chunks: Iterable[Chunk], cores: int = 1) -> list[ShardBlock]:
    """Learn from a shard, or count it, in one pass. The result has an item for every block, in order."""
    stage = context.fixed.stage
    if isinstance(stage, Count):
        changes, report = count_shard(context, stage, chunks)
    else:
        changes, report = learn_shard(context, stage, shard, chunks, cores)
    return [ShardBlock(shard, report, block) for block in changes.split(context.broadcast.blocks)]


def mix_block(context: EpochContext, block: int, parts: Iterable[ShardBlock]) -> MixedBlock:
    """Mix what every shard changed in one block, and apply that to the block's weights."""
    broadcast = context.broadcast
    parts = sorted(parts, key=lambda part: part.shard)
    _expect_once("shard", [part.shard for part in parts], broadcast.shards)
    reports = [part.report for part in parts]
    rule = total if broadcast.is_count else find_rule(broadcast.options.mixing)
    mixed = mix([part.changes for part in parts], [report.errors for report in reports], rule)
    old = broadcast.weights.load_block(context.files, block, broadcast.blocks)
    if broadcast.is_count:
        counts = mixed.where(mixed["count"] >= broadcast.least_count)
        new = mix([old, counts], [0, 0], total) if len(old) else counts
    else:
        new = advance(old, mixed, broadcast.epoch, broadcast.shards)
    return MixedBlock(block, reports if block == 0 else [], new)


def complete(mixed: Iterable[MixedBlock], context: EpochContext) -> tuple[StoredTable, list[Report]]:
    """Return an epoch's weights and reports. Any block that its reducer could not store is stored now."""
    with BlockWriter(context.files) as writer:
        stored = in_order((item.stored(writer) for item in mixed), context.broadcast.blocks)
    return StoredTable([item.weights for item in stored if isinstance(item.weights, StoredBlock)]), stored[0].reports


def in_order(mixed: Iterable[MixedBlock], blocks: int) -> list[MixedBlock]:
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
            raise LastingError(f"the epoch failed: {what} {number} of {count} {fault}")
