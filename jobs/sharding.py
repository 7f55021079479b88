"""Which shard an example goes to, and where in it: a pure function of the seed, its ordinal and the corpus size."""

import logging
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shardtag.corpus.sources import Source
from shardtag.errors import ShardtagError
from shardtag.tasks.options import Options
from shardtag.tasks.survey import Survey

log = logging.getLogger(__name__)

TOKENS_PER_SHARD = 500_000
MOST_DEFAULT_SHARDS = 256
BYTES_PER_TOKEN = 10
CHUNK_EXAMPLES = 512


class Deal(NamedTuple):
    """How a corpus is dealt out: runs of examples, each shuffled on its own into the same number of shards."""

    runs: list[int]
    shards_per_run: int
    seed: int

    @staticmethod
    def of(survey: Survey, options: Options, wanted: int | None) -> "Deal":
        if options.shard_by == "file":
            runs = list(filter(None, survey.file_sizes))
            if wanted not in (None, len(runs)):
                raise ShardtagError(f"--shard-by file gives {len(runs)} shards here, not --shards {wanted}")
            return Deal(runs, 1, options.seed)
        wanted = wanted or default_shards(survey.tokens)
        if wanted > survey.examples:
            log.warning("using %d shards, not %d: each needs a sentence", survey.examples, wanted)
        return Deal([survey.examples], min(wanted, survey.examples), options.seed)

    @property
    def shards(self) -> int:
        return len(self.runs) * self.shards_per_run

    def place(self, first: int, count: int) -> Iterator[tuple[int, int]]:
        """The shard and the position of each of some consecutive examples."""
        for run, size in enumerate(self.runs):
            if (start := max(first, 0)) < (end := min(first + count, size)):
                shuffled = permute(np.arange(start, end, dtype=np.uint64), size, self.seed)
                positions, shards = np.divmod(shuffled.astype(np.int64), self.shards_per_run)
                yield from zip((shards + run * self.shards_per_run).tolist(), positions.tolist(), strict=True)
            first -= size


def guess_shards(sources: Iterable[Source]) -> int:
    """The likely default for files that nobody has read yet. It sizes a cluster, and never a training."""
    packing = {".gz": 3, "bz2": 4, ".xz": 4}
    return default_shards(sum(source.size * packing.get(source.name[-3:], 1) for source in sources) // BYTES_PER_TOKEN)


def default_shards(tokens: int) -> int:
    return min(max(-(-tokens // TOKENS_PER_SHARD), 2), MOST_DEFAULT_SHARDS)


def permute(ordinals: NDArray[np.uint64], size: int, seed: int) -> NDArray[np.uint64]:
    """A keyed permutation of range(size): a Feistel network, repeated until it lands in range."""
    half = np.uint64(max((size - 1).bit_length() + 1, 2) // 2)
    mask = (np.uint64(1) << half) - np.uint64(1)
    round_keys = _scramble(np.arange(6, dtype=np.uint64) ^ _scramble(np.full(6, seed, np.uint64)))
    result = ordinals.copy()
    outside = np.ones(len(result), bool)
    while outside.any():
        left, right = result[outside] >> half, result[outside] & mask
        for key in round_keys:
            left, right = right, left ^ (_scramble(right ^ key) & mask)
        result[outside] = (left << half) | right
        outside = result >= np.uint64(size)
    return result


def _scramble(values: NDArray[np.uint64]) -> NDArray[np.uint64]:
    for _ in range(2):
        values = (values + np.uint64(1)) * np.uint64(0xD6E8FEB86659FD93)
        values ^= values >> np.uint64(32)
    return values
