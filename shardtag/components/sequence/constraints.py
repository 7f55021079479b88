"""Turning what is known of some sentences into masks, each of which forbids some labels to a token."""

from collections.abc import Callable, Collection, Hashable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shardtag.corpus.batch import Batch, Known
from shardtag.decoding.chains.chain import FORBIDDEN
from shardtag.errors import quoted
from shardtag.features.arrays import Integers, Labels


class Masks(NamedTuple):
    numbers: Integers | None = None  # of each token's mask
    rows: Integers | None = None  # the masks, unless they are the model's own
    batch: Batch | None = None  # whose constraints they are

    def check(self, labels: Labels) -> None:
        """Fail if the best labels are forbidden ones, as they are when the masks allow nothing."""
        if self.rows is None or self.batch is None:
            return
        unmet = np.flatnonzero(self.rows[self.numbers, labels] == FORBIDDEN)
        if len(unmet):
            sentence = int(np.searchsorted(np.cumsum(self.batch.sizes()), unmet[0], "right"))
            raise self.batch.fault("no output meets all that is known of this sentence", sentence)


FREE = Masks()


class MaskMaker:
    """Collects rules for a batch's tokens. `allowed` says which labels a rule lets a token have."""

    def __init__(
        self, batch: Batch, numbers: Integers, rows: Integers, allowed: Callable[..., NDArray[np.bool_]]
    ) -> None:
        self._batch = batch
        self._numbers = numbers.tolist()
        self._rows = list(rows)
        self._allowed = allowed
        self._made: dict[Hashable, int] = {}  # so that tokens under the same rules share a mask

    def restrict(self, token: int, *rule: Hashable) -> None:
        before = self._numbers[token]
        if (before, rule) not in self._made:
            self._made[before, rule] = len(self._rows)
            self._rows.append(np.where(self._allowed(*rule), self._rows[before], FORBIDDEN))
        self._numbers[token] = self._made[before, rule]

    def masks(self) -> Masks:
        return Masks(np.array(self._numbers, np.int32), np.array(self._rows, np.int32), self._batch)


def known_tags(batch: Batch, tags: Collection[str]) -> Iterator[tuple[int, str]]:
    """Yield the number and the tag of each token whose tag is known. It must be one of a model's `tags`."""
    for sentence, first, end, known in locate_known(batch):
        if end - first != 1:
            raise batch.fault(f"the slice {known.start}:{known.end} is not one token", sentence)
        if known.tag and known.tag not in tags:
            raise batch.fault(f"the model has no label {quoted(repr(known.tag))}", sentence)
        if known.tag:
            yield first, known.tag


def locate_known(batch: Batch) -> Iterator[tuple[int, int, int, Known]]:
    """Yield each known slice after its sentence and its token range. It must be contiguous tokens, or a boundary."""
    starts, ends = batch.offsets()
    bounds = np.cumsum([0, *batch.sizes()], dtype=np.int64).tolist()
    for sentence, slices in enumerate(batch.known):
        low, high = bounds[sentence : sentence + 2]
        for known in slices:
            first = low + int(np.searchsorted(starts[low:high], known.start))
            end = low + int(np.searchsorted(ends[low:high], known.end, "right"))
            if known.start == known.end:
                within = known.start >= 0 and (not batch.texts or known.end <= len(batch.texts[sentence]))
                fits = within and first == end
            else:
                aligned = first < end and (starts[first], ends[end - 1]) == (known.start, known.end)
                fits = aligned and bool((starts[first + 1 : end] == ends[first : end - 1]).all())
            if not fits:
                raise batch.fault(f"the slice {known.start}:{known.end} cannot be a token or a boundary", sentence)
            yield sentence, first, end, known
