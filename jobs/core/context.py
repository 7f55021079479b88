"""The EpochContext: a broadcast, and what one process makes of it for all the shards that it maps."""

import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import TYPE_CHECKING

from shardtag.caching import cached_property
from shardtag.components.stages import VARIANCES, Stage, Train, agreement
from shardtag.features.arrays import Keys, Map
from shardtag.features.lists.resources import Resources
from shardtag.features.table import Table
from shardtag.features.weights.base import Base
from shardtag.features.weights.store import Store
from shardtag.jobs.core.block_files import BlockFiles
from shardtag.jobs.core.broadcast import Broadcast
from shardtag.jobs.core.stored_table import StoredTable

if TYPE_CHECKING:
    from shardtag.tasks.task import Task


@dataclass(frozen=True)
class EpochContext:
    broadcast: Broadcast
    files: BlockFiles
    numbered_shards: str | None = None  # a directory in which shards keep their numbered features between epochs
    map: Map = map  # over blocks

    @cached_property
    def task(self) -> "Task":
        from shardtag.tasks.registry import make_task  # not at the top, so that reducers start sooner

        broadcast = self.broadcast
        resources = Resources(self.files.read(broadcast.resources) if broadcast.resources else {})
        return make_task(broadcast.options, broadcast.labels, resources=resources)

    @cached_property
    def stage(self) -> Stage:
        plan = self.task.plan()
        agreements = [agreement(stage) for stage in plan if isinstance(stage, Train)]
        return {stage.name: stage for stage in (*plan, *agreements)}[self.broadcast.stage_name]

    @cached_property
    def tables(self) -> Mapping[str, Table]:
        return _LazyTables(self.broadcast.tables, self.files)

    @cached_property
    def vocabulary(self) -> Store | None:
        """The only features that may get weights, if the stage has such a limit."""
        if not isinstance(self.stage, Train) or not self.stage.vocabulary:
            return None
        counts = self.tables[self.stage.vocabulary]
        return Store(counts.with_arrays(weight=counts["count"]), 1)

    @cached_property
    def variances(self) -> Store | None:
        """The variances of the features, if training continues from a model with confidence weighting."""
        return Store(self.tables[VARIANCES], 1) if VARIANCES in self.broadcast.tables else None

    @cached_property
    def base(self) -> Base:
        """All the weights."""
        return self.broadcast.weights.base(self.files, len(self.stage.labels), self.map)

    def prepare(self) -> None:
        """Make what the shards share. Call this before mapping on several threads, or each would make its own."""
        self.stage  # noqa: B018
        if not self.broadcast.is_count:
            self.base  # noqa: B018

    def base_for(self, keys: Iterable[Keys]) -> Base:
        """Return weights among which are those of the keys. The shards of one process do best to share them all."""
        return self.base

    def numbering_directory(self) -> AbstractContextManager[str | None]:
        """Return where a shard numbers its features, or None if that would not pay."""
        return nullcontext(self.numbered_shards)


class _LazyTables(Mapping[str, Table]):
    """Tables that are loaded when they are first read."""

    def __init__(self, stored: Mapping[str, StoredTable], files: BlockFiles) -> None:
        self._stored = stored
        self._files = files
        self._loaded: dict[str, Table] = {}
        self._lock = threading.Lock()

    def __getitem__(self, name: str) -> Table:
        with self._lock:
            if name not in self._loaded:
                self._loaded[name] = self._stored[name].load(self._files)
            return self._loaded[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._stored)

    def __len__(self) -> int:
        return len(self._stored)
