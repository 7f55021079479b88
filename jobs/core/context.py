"""The EpochContext: a broadcast, and what one process makes of it for all the shards that it maps."""

from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass

from shardtag.caching import cached_property
from shardtag.features.arrays import Keys, Map
from shardtag.features.weights.base import Base
from shardtag.jobs.core.block_files import BlockFiles
from shardtag.jobs.core.broadcast import Broadcast
from shardtag.jobs.core.stage_context import StageContext


@dataclass(frozen=True)
class EpochContext:
    broadcast: Broadcast
    files: BlockFiles
    numbered_shards: str | None = None  # a directory in which shards keep their numbered features between epochs
    map: Map = map  # over blocks
    kept: StageContext | None = None  # from earlier epochs, if this process ran them

    @cached_property
    def fixed(self) -> StageContext:
        """All that does not change from epoch to epoch."""
        return self.kept or StageContext(self.broadcast, self.files)

    @cached_property
    def base(self) -> Base:
        """All the weights."""
        return self.broadcast.weights.base(self.files, len(self.fixed.stage.labels), self.map)

    def prepare(self) -> None:
        """Make what the shards share. Call this before mapping on several threads, or each would make its own."""
        self.fixed.stage  # noqa: B018
        if not self.broadcast.is_count:
            self.base  # noqa: B018

    def base_for(self, keys: Iterable[Keys]) -> Base:
        """Return weights among which are those of the keys. The shards of one process do best to share them all."""
        return self.base

    def numbering_directory(self) -> AbstractContextManager[str | None]:
        """Return where a shard numbers its features, or None if that would not pay."""
        return nullcontext(self.numbered_shards)
