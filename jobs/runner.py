"""Where the work runs. The driver asks a Runner for an epoch, and never learns how it was done."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, field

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


class Runner(ABC):
    def __init__(self, resources: Resources, scratch: str) -> None:
        self.resources = resources
        self.scratch = scratch
        self.cores = resources.cores or available_cores()

    @abstractmethod
    def epoch(self, broadcast: Broadcast, shard_paths: list[str]) -> Iterable[MixedBlock]: ...

    def close(self) -> None:  # noqa: B027 - most runners hold nothing
        """End whatever is still running."""
