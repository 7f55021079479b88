"""Dividing a corpus into folds, so that no model is scored on a document that it has learnt a part or a copy of."""

import itertools
import math
from dataclasses import dataclass

import numpy as np
import xxhash

from shardtag.corpus.batch import Marks, Offsets
from shardtag.corpus.documents import UNMARKED
from shardtag.errors import ShardtagError, option
from shardtag.evaluation.located import LocatedCorpus

# Of sentences without marks. Each further passage cuts one more document in two, and fewer give a rough interval.
PASSAGES_PER_FOLD = 6


@dataclass(frozen=True)
class Folds:
    """A group is a document, or a passage of sentences that have no marks, with all later copies of its texts."""

    count: int
    groups: Offsets  # of each example; they are numbered in random order
    numbers: Offsets  # of each example's fold
    sizes: Offsets  # of each example, in tokens
    documents: Offsets  # of each example: the first example of its document, or itself if it has no mark
    by_document: bool  # whether all the examples have one

    @staticmethod
    def of(corpus: LocatedCorpus, count: int, seed: int) -> "Folds":
        words = corpus.scored(range(len(corpus))).words
        texts = ["".join("".join(sentence).split()).encode(errors="surrogatepass") for sentence in words.column(0)]
        marks = corpus.marks
        groups = _groups(texts, marks, corpus.file_numbers, count, seed)
        if groups.max() + 1 < count:  # as when one mark opens the file
            marks = np.full(len(texts), UNMARKED)
            groups = _groups(texts, marks, corpus.file_numbers, count, seed)
        if (found := int(groups.max()) + 1) < count:
            raise ShardtagError(f"{option('folds', count)} needs as many different texts, and the data has {found}")
        sizes = words.sizes().astype(np.int64)
        numbers = _balanced(np.bincount(groups, sizes).tolist(), count)[groups]
        return Folds(count, groups, numbers, sizes, _documents(marks), bool((marks != UNMARKED).all()))

    def held_out(self, fold: int) -> Marks:
        return np.equal(self.numbers, fold)

    def parts(self, fold: int, most: int) -> list[Offsets]:
        """Return the numbers of the examples in each group of a fold, or in several groups if it has too many."""
        examples = np.flatnonzero(self.held_out(fold))
        groups, ranks = np.unique(self.groups[examples], return_inverse=True)
        count = min(len(groups), most)
        parts = ranks * count // len(groups)
        return [examples[parts == part] for part in range(count)]

    def learnt(self, fold: int, share: float) -> Marks:
        """Choose whole groups of the other folds, with about this share of their tokens, and those of any lower."""
        others = ~self.held_out(fold)
        running = np.cumsum(np.bincount(self.groups, self.sizes * others))
        return others & (self.groups <= np.searchsorted(running, share * running[-1]))


def _documents(marks: Offsets) -> Offsets:
    return np.where(marks == UNMARKED, np.arange(len(marks)), marks)


def _groups(texts: list[bytes], marks: Offsets, files: Offsets, folds: int, seed: int) -> Offsets:
    """Return each example's group. Their order depends on their texts and the seed, and not on their places."""
    passage_length = math.ceil((marks == UNMARKED).sum() / (folds * PASSAGES_PER_FOLD))
    keys = np.empty(len(texts), np.uint64)
    key_of_text: dict[int, int] = {}
    passage = left = 0
    for first, members in itertools.groupby(range(len(texts)), _documents(marks).tolist().__getitem__):
        document = [texts[number] for number in members]
        text = xxhash.xxh3_64_intdigest(b"".join(document), seed)
        if marks[first] != UNMARKED:
            key_of_text.setdefault(text, text)
        elif text not in key_of_text:
            if not left or files[first] != files[first - 1]:
                passage, left = text, passage_length
            key_of_text[text] = passage
            left -= 1
        keys[first : first + len(document)] = key_of_text[text]
    return np.unique(keys, return_inverse=True)[1]


def _balanced(sizes: list[float], count: int) -> Offsets:
    """Give each group in turn to the fold that has the fewest tokens."""
    totals = [0.0] * count
    folds = []
    for size in sizes:
        folds.append(fold := totals.index(min(totals)))
        totals[fold] += size
    return np.array(folds)
