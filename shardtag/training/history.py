"""The record of each epoch, as checkpoints and history files keep it."""

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field

from shardtag.corpus.io.sources import Source
from shardtag.corpus.records.batch import BLANK, read_records
from shardtag.corpus.records.fields import Record
from shardtag.corpus.scoring.scores import Scores
from shardtag.errors import option


@dataclass(frozen=True)
class ShardEpoch:
    """One shard's part in an epoch."""

    errors: int
    updates: int
    cpu_seconds: float
    search_seconds: float = 0.0  # the part that more cores can share

    @staticmethod
    def from_record(record: Record) -> "ShardEpoch":
        seconds = float(record["cpu_seconds"]), float(record.get("search_seconds", 0))
        return ShardEpoch(_count(record["errors"]), _count(record.get("updates", 0)), *seconds)


@dataclass(frozen=True)
class Epoch:
    """What one pass over the corpus did. The keys of its record are a stored format, and never change."""

    stage: str
    number: int  # from 1 in each stage
    errors: int  # the examples that were predicted wrongly
    loss: float
    updates: int
    non_violations: int
    seconds: float
    dev: Scores  # empty without dev data
    shards: list[ShardEpoch]
    phases: dict[str, float] = field(default_factory=dict)  # seconds; format 1 lacks them

    def to_record(self) -> Record:
        record = vars(self) | {"dev": self.dev or None, "shards": list(map(asdict, self.shards))}
        if not self.phases:
            del record["phases"]
        # A history file is recognised by these first two keys.
        return {"stage": self.stage, "epoch": record.pop("number"), **record}

    def to_line(self) -> str:
        return json.dumps(self.to_record()) + "\n"

    @staticmethod
    def from_record(record: Record) -> "Epoch":
        """Convert every value, so that a file that was edited fails here. It may lack what is never plotted."""
        return Epoch(
            stage=str(record["stage"]),
            number=_count(record["epoch"]),
            errors=_count(record["errors"]),
            loss=float(record["loss"]),
            updates=_count(record.get("updates", 0)),
            non_violations=_count(record.get("non_violations", 0)),
            seconds=float(record["seconds"]),
            dev={**(record["dev"] or {})},
            shards=list(map(ShardEpoch.from_record, record["shards"])),
            phases={str(name): float(seconds) for name, seconds in dict(record.get("phases", {})).items()},
        )


@contextmanager
def timed(phases: dict[str, float], name: str) -> Iterator[None]:
    started = time.monotonic()
    yield
    phases[name] = time.monotonic() - started


def _count(value: float) -> int:
    return int(float(value))  # `float` refuses a number that is too large to plot


def read_history(source: Source) -> list[Epoch]:
    return [epoch for block in source.blocks() for epoch in read_records(block, _read_line) if epoch]


def _read_line(record: Record) -> Epoch | None:
    if record == BLANK:
        return None
    try:
        return Epoch.from_record(record)
    except (KeyError, TypeError, OverflowError) as error:
        cause = f"{type(error).__name__}: {error}"
        raise ValueError(f"this is not a line that {option('history')} writes ({cause})") from None
