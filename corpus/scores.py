"""Scorers. Each counts over sentences, so that counts from many machines add up, and then gives percentages."""

from collections import Counter
from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

Counts = Counter[str]
Scores = dict[str, Any]


def percent(part: int, whole: int) -> float:
    return 100 * part / whole if whole else 0.0


def f1(correct: int, gold: int, predicted: int) -> float:
    return percent(2 * correct, gold + predicted)


class _Characters:
    """For each character of some sentences of [words, tags]: its word's bounds and tag."""

    def __init__(self, sentences: Sequence[Sequence[list[str]]]) -> None:
        lengths = np.fromiter(map(len, chain.from_iterable(sentence[0] for sentence in sentences)), np.intp)
        self.words = len(lengths)
        self.end = np.repeat(np.cumsum(lengths), lengths)
        positions = np.arange(len(self.end))
        self.first = positions == self.end - np.repeat(lengths, lengths)
        self.last = positions == self.end - 1
        self.tag = np.repeat(np.array([*chain.from_iterable(s[1] for s in sentences)], object), lengths)


def count_words(gold: Sequence[Sequence[list[str]]], predicted: Sequence[Sequence[list[str]]]) -> Counts:
    """Compare two divisions of the same text into [words, tags]."""
    ours, theirs = _Characters(gold), _Characters(predicted)
    same_word = ours.first & theirs.first & (ours.end == theirs.end)
    same_place = (ours.first == theirs.first) & (ours.last == theirs.last)
    same_tag: NDArray[np.bool_] = ours.tag == theirs.tag
    return Counter(
        gold=ours.words,
        predicted=theirs.words,
        words=int(same_word.sum()),
        tagged_words=int((same_word & same_tag).sum()),
        characters=len(same_place),
        places=int(same_place.sum()),
        tagged_places=int((same_place & same_tag).sum()),
    )


def word_scores(counts: Counts, tagged: bool) -> Scores:
    """The four measures of the paper's Table 2, or without tags, the two for segmentation."""
    scores = {
        "seg_f1": f1(counts["words"], counts["gold"], counts["predicted"]),
        "seg_accuracy": percent(counts["places"], counts["characters"]),
    }
    if tagged:
        scores["joint_f1"] = f1(counts["tagged_words"], counts["gold"], counts["predicted"])
        scores["tag_accuracy"] = percent(counts["tagged_places"], counts["characters"])
    return scores
