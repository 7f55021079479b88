"""Making shards. A shard is a file of records, each a chunk of encoded examples under the shard's number."""

import os
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import msgpack

from shardtag.corpus.packing import unpack_sentences
from shardtag.corpus.sources import Source
from shardtag.jobs.sharding import CHUNK_EXAMPLES, Deal
from shardtag.jobs.wire import write_records
from shardtag.tasks.stages import Chunk
from shardtag.tasks.survey import Survey
from shardtag.tasks.task import Task

Placed = tuple[int, bytes]  # a position in a shard, and the packed example there

_BATCH_BYTES = 8 << 20


def shard_name(shard: int) -> str:
    return f"part-{shard:05d}.gz"


def scatter(batches: Iterable[list[bytes]], ordinal: int, deal: Deal) -> Iterator[tuple[int, list[Placed]]]:
    """Deal packed examples, numbered from `ordinal`, out to their shards."""
    for examples in _merged(batches):
        dealt = defaultdict(list)
        for (shard, position), example in zip(deal.place(ordinal, len(examples)), examples, strict=True):
            dealt[shard].append((position, example))
        yield from dealt.items()
        ordinal += len(examples)


def _merged(batches: Iterable[list[bytes]]) -> Iterator[list[bytes]]:
    merged: list[bytes] = []
    size = 0
    for batch in batches:
        merged += batch
        size += sum(map(len, batch))
        if size > _BATCH_BYTES:
            yield merged
            merged, size = [], 0
    yield merged


def gather(task: Task, dealt: Iterable[Sequence[Placed]]) -> Iterator[Chunk]:
    """Put what was dealt to one shard in order, and encode it."""
    placed = sorted(item for items in dealt for item in items)
    for start in range(0, len(placed), CHUNK_EXAMPLES):
        examples = unpack_sentences(b"".join(example for _, example in placed[start : start + CHUNK_EXAMPLES]))
        yield {"examples": examples.sentences, **task.encode(examples)}


class SpooledCorpus:
    """A corpus that the driver reads once, holding no more than one shard of it in memory."""

    def __init__(
        self, task: Task, sources: Iterable[Source], scratch: str, stage: Callable[[list[str]], list[str]] = list
    ) -> None:
        self._scratch, self._stage = scratch, stage
        self._path = os.path.join(scratch, "corpus")
        self.survey = Survey()
        with open(self._path, "wb") as spool:
            spool.writelines(map(msgpack.packb, self.survey.take_in(task, sources)))

    def shard(self, task: Task, deal: Deal) -> list[str]:
        for shard, placed in scatter(_drain(self._path), 0, deal):
            with open(f"{self._path}.{shard}", "ab") as spool:
                msgpack.pack(placed, spool)
        directory = tempfile.mkdtemp(dir=self._scratch)
        paths = [os.path.join(directory, shard_name(shard)) for shard in range(deal.shards)]
        for shard, path in enumerate(paths):
            write_records(path, ((str(shard), chunk) for chunk in gather(task, _drain(f"{self._path}.{shard}"))))
        return self._stage(paths)


def _drain(path: str) -> Iterator[Any]:
    with open(path, "rb") as spool:
        yield from msgpack.Unpacker(spool, max_buffer_size=0)
    os.remove(path)
