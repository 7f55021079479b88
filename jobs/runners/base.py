"""Where the work runs. The driver asks a Runner for shards and epochs, and never learns how they were done."""

from __future__ import annotations

import os
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Protocol

from shardtag.corpus.faults import Bad, reported
from shardtag.corpus.scores import Scores
from shardtag.corpus.sources import Source
from shardtag.errors import ShardtagError
from shardtag.storage.files import Files
from shardtag.tasks.model import StoredModel
from shardtag.tasks.survey import Survey, empty_error
from shardtag.tasks.task import Task

if TYPE_CHECKING:
    from shardtag.jobs.sharding import Deal
    from shardtag.jobs.step import Broadcast, MixedBlock


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@dataclass(frozen=True)
class Resources:
    """Choices that never change a result."""

    runner: str = "threads"
    cores: int | None = None
    reducers: int | None = None
    conf_paths: list[str] = field(default_factory=list)
    mrjob_args: list[str] = field(default_factory=list)
    queue: str | None = None
    bundle: str | None = None
    cluster_id: str | None = None


class Corpus(Protocol):
    """Training data that has been validated and counted."""

    survey: Survey

    def shard(self, task: Task, deal: Deal) -> list[str]:
        """Make the shards, where the runner's epochs can read them. Returns those epochs' inputs."""


class Runner(ABC):
    """Making one only reads the settings. It does its work inside `begun`, once."""

    scratch: str
    remote_scratch: str | None
    name: str

    def __init__(self, resources: Resources) -> None:
        self.resources = resources
        self.cores = resources.cores or available_cores()
        self.files = Files()

    def default_work_dir(self, model: str) -> str:
        return f"{model}.work"

    @contextmanager
    def begun(self, name: str, scratch: str, remote_scratch: str | None = None) -> Iterator[None]:
        """Work under a name, in empty directories. At the end nothing runs, and nothing is left staged."""
        self.name, self.scratch, self.remote_scratch = name, scratch, remote_scratch
        try:
            yield
        finally:
            self.close()

    def expect_tasks(self, count: int) -> None:  # noqa: B027
        """Hear how many tasks could run at once, in case there are machines to hire."""

    def describe_request(self) -> str:
        """What --dry-run prints."""
        raise ShardtagError("--dry-run is for -r emr")

    @abstractmethod
    def read_corpus(self, task: Task, sources: Sequence[Source]) -> Corpus: ...

    @abstractmethod
    def epoch(self, broadcast: Broadcast, inputs: list[str]) -> Iterable[MixedBlock]: ...

    @abstractmethod
    def apply(self, model: StoredModel, sources: Sequence[Source], gold: bool) -> Iterator[tuple[Any, Bad]]:
        """What `StoredModel.apply` gives for each block, in order."""

    def predict(self, model: StoredModel, sources: Sequence[Source]) -> Iterator[bytes]:
        return reported(self.apply(model, sources, gold=False), model.task.settings.max_bad)

    def evaluate(self, model: StoredModel, sources: Sequence[Source]) -> Scores:
        counts = reported(self.apply(model, sources, gold=True), model.task.settings.max_bad)
        total = sum(map(Counter, counts), Counter[str]())
        if not total:
            raise empty_error(sources)
        return model.task.scores(total)

    def close(self) -> None:  # noqa: B027
        """End whatever is still running, and delete what was staged."""
