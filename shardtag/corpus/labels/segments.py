"""BMES cross labels: a label is a place in a segment together with the segment's kind.

A segment is a word and its kind is the tag, or it is an entity and its kind is the type.
"""

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from shardtag.corpus.labels.partial import Knowledge
from shardtag.errors import ShardtagError, option

MAX_LABELS = 10_000
# Numbers from a label set's size on stand for sets of its labels: all, those that open a segment, those of a place,
# and last, O together with the kinds that the corpus does not annotate.
SETS = ("MEBS", "BS", *"MEBS", "MEBS")
OUTSIDE = "S-=O"

LabelCounts = Counter[tuple[str, str]]  # by the kind of thing and its name, such as ("label", "B-PER")


def sizes_of(opens: NDArray[np.bool_]) -> NDArray[np.int64]:
    """Return the sizes of the groups that the marks open."""
    return np.diff(np.flatnonzero(opens), append=len(opens))


def first_tokens(sentence_sizes: NDArray[np.uint32]) -> NDArray[np.intp]:
    """Return the index of the first token of each sentence that has one."""
    sizes = np.asarray(sentence_sizes, np.intp)
    firsts: NDArray[np.intp] = (np.cumsum(sizes) - sizes)[sizes > 0]
    return firsts


def places_in(size: int) -> str:
    """Return the place of each position in a segment of this size, such as "BME"."""
    return "S" if size == 1 else f"B{'M' * (size - 2)}E"


def cross_labels(sizes: NDArray[np.uint32], names: Sequence[str], kinds: NDArray[np.intp]) -> LabelCounts:
    """Count the segments that use each label, for segments of these sizes whose kinds number `names`."""
    counts: LabelCounts = Counter()
    found = np.bincount(4 * kinds + np.minimum(sizes, 3))
    for code in np.flatnonzero(found).tolist():
        for place in ("", "S", "BE", "BME")[code % 4]:
            counts["label", f"{place}-{names[code // 4]}"] += int(found[code])
    return counts


class SegmentLabels:
    """A set of cross labels, numbered in four sorted runs, M, E, S and B, as the decoders expect.

    So the labels that end a segment are adjacent, and so are those that start one. Every kind has an S
    label, even if training never saw it, so that any input has a well-formed labelling.
    """

    def __init__(self, seen: Iterable[str], unannotated: Iterable[str] = ()) -> None:
        seen = set(seen)
        self._unannotated = set(unannotated)
        self.kinds = sorted({name[2:] for name in seen})
        self.long_kinds = sorted({name[2:] for name in seen if name[0] != "S"})
        self.names = [
            f"{place}-{kind}" for place in "MESB" for kind in (self.kinds if place == "S" else self.long_kinds)
        ]
        if len(self.names) > MAX_LABELS:
            cause = f"the data needs {len(self.names):,} labels, and the limit is {MAX_LABELS:,}"
            raise ShardtagError(f"{cause}; is the {option('format')} right?")
        self.seen = np.array([name in seen for name in self.names])
        self.starts_segment = np.array([name[0] in "SB" for name in self.names])
        self._kind_numbers = {kind: number for number, kind in enumerate(self.kinds)}
        numbers = {name: number for number, name in enumerate(self.names)}
        rows = [[numbers.get(f"{place}-{kind}", 0) for place in "MEBS"] for kind in self.kinds]
        # The last two rows have SETS: for a segment of which nothing is known, and for one that lacks only its kind.
        sets = len(self.names) + np.array([[0, 0, 1, 1], [2, 3, 4, 5]])
        self._numbers = np.array([*rows, *sets], np.uint16)
        self._outside_set = len(self.names) + len(SETS) - 1

    def encode(
        self,
        sizes: NDArray[np.uint32],
        names: Sequence[str],
        kinds: NDArray[np.intp],
        knowledge: NDArray[np.uint16] | None = None,
    ) -> NDArray[np.uint16]:
        """Return the label, or the set of labels, of every position in some segments whose kinds number `names`."""
        no_row = len(self._numbers)
        kind_numbers = np.array([self._kind_numbers.get(name, no_row) for name in names], np.intp)[kinds]
        if knowledge is not None:
            kind_numbers[np.isin(knowledge, (Knowledge.NOTHING, Knowledge.UNTOKENIZED, Knowledge.DISPUTED))] = -2
            kind_numbers[knowledge == Knowledge.BOUNDS] = -1
        ends = np.cumsum(sizes, dtype=np.intp)
        places = np.zeros(int(sizes.sum()), np.intp)
        places[ends - 1] += 1
        places[ends - sizes] += 2
        labels: NDArray[np.uint16] = self._numbers[np.repeat(kind_numbers, sizes), places]
        return labels

    def allowed(self, number: int) -> NDArray[np.bool_]:
        """Tell for each label whether it is this one or in this set. An untagged entity is never O."""
        if number < len(self.names):
            return np.asarray(np.arange(len(self.names)) == number)
        if number == self._outside_set:
            return np.array([name == OUTSIDE or name[2:] in self._unannotated for name in self.names])
        places = SETS[number - len(self.names)]
        return np.array([name[0] in places and (len(places) > 1 or name != OUTSIDE) for name in self.names])

    def widen_outside(self, numbers: NDArray[np.uint16]) -> NDArray[np.uint16]:
        """Return the labels, with each O as the set of all that the corpus would have labelled so."""
        if not self._unannotated or OUTSIDE not in self.names:
            return numbers
        return np.where(numbers == self.names.index(OUTSIDE), self._outside_set, numbers).astype(np.uint16)

    def may_open(self, numbers: NDArray[np.uint16]) -> NDArray[np.bool_]:
        """Tell for each label or set whether a segment can start with it."""
        opens: NDArray[np.bool_] = np.append(self.starts_segment, [places[-1] in "BS" for places in SETS])[numbers]
        return opens

    def may_follow(self, previous: int | None) -> NDArray[np.bool_]:
        """Tell for each label whether it is well formed after this one, or at the start."""
        if previous is None or self.names[previous][0] in "ES":
            return self.starts_segment
        return self.having("ME", self.names[previous][2:])

    def having(self, places: str, kind: str | None = None) -> NDArray[np.bool_]:
        """Tell for each label whether it has one of these places, and this kind if one is given."""
        return np.array([name[0] in places and kind in (None, name[2:]) for name in self.names])

    def closing_kinds(self) -> NDArray[np.int32]:
        """Return, for each label, the number in `kinds` of the segment that it ends, or -1 if it ends none."""
        return np.array([self._kind_numbers[name[2:]] if name[0] in "ES" else -1 for name in self.names], np.int32)
