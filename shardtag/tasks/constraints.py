"""Turning what is known of some sentences into masks for the search."""

from collections.abc import Callable, Hashable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shardtag.corpus.records import Known
from shardtag.decoding.chain import FORBIDDEN
from shardtag.tasks.predictor import Batch, UnmetConstraint


class Masks(NamedTuple):
    numbers: NDArray[np.int32] | None = None  # of each token's mask
    rows: NDArray[np.int32] | None = None  # the masks, unless they are the tagger's own


class MaskMaker:
    """`allowed` says which labels a rule lets a token have. Tokens under the same rules share a mask."""

    def __init__(
        self, numbers: NDArray[np.int32], rows: NDArray[np.int32], allowed: Callable[..., NDArray[np.bool_]]
    ) -> None:
        self._numbers, self._rows, self._allowed = numbers.tolist(), list(rows), allowed
        self._made: dict[Hashable, int] = {}

    def restrict(self, token: int, *rule: Hashable) -> None:
        before = self._numbers[token]
        if (before, rule) not in self._made:
            self._made[before, rule] = len(self._rows)
            self._rows.append(np.where(self._allowed(*rule), self._rows[before], FORBIDDEN))
        self._numbers[token] = self._made[before, rule]

    def masks(self) -> Masks:
        return Masks(np.array(self._numbers, np.int32), np.array(self._rows, np.int32))


class Placed(NamedTuple):
    """A known slice, as the cells from `first` up to `end` of the batch."""

    sentence: int
    first: int
    end: int
    known: Known


def placed(batch: Batch, starts: NDArray[np.int64], ends: NDArray[np.int64]) -> Iterator[Placed]:
    """Find each known slice among cells with these offsets in their sentences."""
    bounds = np.cumsum([0, *batch.cells.sizes()], dtype=np.int64).tolist()
    for sentence, spans in enumerate(batch.known):
        low, high = bounds[sentence : sentence + 2]
        for known in spans:
            first = low + int(np.searchsorted(starts[low:high], known.start))
            end = low + int(np.searchsorted(ends[low:high], known.end, "right"))
            if known.start == known.end:
                fits = (
                    first == end and known.start >= 0 and (not batch.texts or known.end <= len(batch.texts[sentence]))
                )
            else:
                fits = first < end and (starts[first], ends[end - 1]) == known[:2]
                fits = fits and bool((starts[first + 1 : end] == ends[first : end - 1]).all())
            if not fits:
                raise UnmetConstraint(sentence, f"the slice {known.start}:{known.end} cannot be a token or a boundary")
            yield Placed(sentence, first, end, known)


def offsets(batch: Batch) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Where each cell starts and ends in its sentence."""
    cells = batch.cells
    lengths, sizes = cells.lengths()[: cells.tokens].astype(np.int64), cells.sizes().astype(np.int64)
    if batch.texts is None:
        running = np.cumsum([0, *(lengths + 1)])
        starts = running[:-1] - np.repeat(running[np.cumsum(sizes) - sizes], sizes)
    else:
        starts = cells.starts() - np.repeat(np.cumsum([0, *map(len, batch.texts)])[:-1], sizes)
    return starts, starts + lengths
