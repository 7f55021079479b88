"""The Shortlist: the best records so far of a stream, from which the final choice is made.

It takes the records one by one in their order, so the choice never depends on where a block ends.
"""

import heapq
import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from shardtag.corpus.io.sources import Block
from shardtag.corpus.readers.base import Reader
from shardtag.corpus.records.batch import unpack_block
from shardtag.errors import ShardtagError, option
from shardtag.features.arrays import Keys
from shardtag.tasks.selection.copies import CopyIndex, signature_of
from shardtag.tasks.selection.survey import Survey, Values

CHOICE = 5  # candidates for each record that is wanted
FEWEST_CANDIDATES = 1_000
SLOTS = 1 << 22  # in which words are counted, by their keys
DECAY = 0.5  # of a word's worth, for each chosen record that asks about it
COMMON = 3  # a word is common if so many records have it
LEAST_TYPICAL = 0.1  # so that doubt still counts in an input that is too small to have common words


class Candidate(NamedTuple):
    record: Block
    reader: Reader
    score: float
    weight: float
    words: Keys  # each once
    doubts: Values  # of those


class Shortlist:
    def __init__(self, wanted: int) -> None:
        self._wanted = wanted
        self._size = max(CHOICE * wanted, FEWEST_CANDIDATES)
        self._candidates: dict[int, Candidate] = {}  # by their numbers in the stream, and in that order
        self._index = CopyIndex()
        self._floor = -1.0  # the best score that was too low. It never falls.
        self._seen = 0
        self._frequencies = np.zeros(SLOTS, np.uint8)  # how many records have each word, up to COMMON
        self._has_probabilities = False

    def __iter__(self) -> Iterator[Candidate]:
        return iter(self._candidates.values())

    def add(self, survey: Survey) -> None:
        self._has_probabilities |= survey.has_probabilities
        slots, counts = np.unique(_slots(survey.keys[survey.counted > 0]), return_counts=True)
        self._frequencies[slots] = np.minimum(self._frequencies[slots] + counts, COMMON)
        block, reader = unpack_block(survey.block), Reader.from_record(survey.reader)
        scores, ends = survey.scores(), np.cumsum(survey.sizes)
        for index in np.flatnonzero((scores > self._floor) & (survey.weights > 0)).tolist():
            if (score := float(scores[index])) <= self._floor:
                continue
            tokens = slice(ends[index] - survey.sizes[index], ends[index])
            signature = signature_of(survey.keys[tokens])
            copies = self._index.copies_of(signature)
            if any(self._candidates[number].score >= score for number in copies):
                continue
            for number in copies:
                self._remove(number)
            record = reader.record_at(block, int(survey.starts[index]), int(survey.ends[index]))
            counted = survey.counted[tokens] > 0
            words, doubts = survey.keys[tokens][counted], survey.doubts[tokens][counted]
            weight = float(survey.weights[index])
            self._candidates[self._seen + index] = Candidate(record, reader, score, weight, words, doubts)
            self._index.add(self._seen + index, signature)
            if len(self._candidates) > self._size * 5 // 4:
                self._shorten()
        self._seen += len(scores)

    def chosen(self) -> list[Candidate]:
        return list(itertools.islice(self.ranked(), min(self._wanted, len(self._candidates))))

    def ranked(self) -> Iterator[Candidate]:
        """Yield the records, best first. Each has the most doubt that those before it leave open."""
        if not (candidates := list(self)):
            return
        if not self._has_probabilities:
            raise ShardtagError(f"{option('select')} needs probabilities, and this teacher gives none")
        vocabulary = np.unique(np.concatenate([each.words for each in candidates]))
        words = [vocabulary.searchsorted(each.words) for each in candidates]
        frequencies = self._frequencies[_slots(vocabulary)]
        worth = np.ones(len(vocabulary))
        # Gibberish is full of doubt, and has few words that other records have.
        typical = [LEAST_TYPICAL + float((frequencies[own] >= COMMON).mean()) for own in words]

        def entry(number: int) -> tuple[float, int]:
            candidate = candidates[number]
            gain = candidate.weight * typical[number] * (candidate.doubts * worth[words[number]]).sum()
            return -round(float(gain), 9), number

        # A gain can only fall, so one that still leads when it is brought up to date is the best (lazy greedy).
        queue = sorted(map(entry, range(len(candidates))))
        while queue:
            stale = heapq.heappop(queue)
            if (fresh := entry(number := stale[1])) > stale:
                heapq.heappush(queue, fresh)
                continue
            yield candidates[number]
            worth[words[number]] *= DECAY

    def _shorten(self) -> None:
        ranked = sorted(self._candidates, key=lambda number: -self._candidates[number].score)
        self._floor = self._candidates[ranked[self._size]].score
        for number in ranked[self._size :]:
            self._remove(number)

    def _remove(self, number: int) -> None:
        del self._candidates[number]
        self._index.remove(number)


def _slots(keys: Keys) -> Keys:
    return (keys >> np.uint64(1)) % np.uint64(SLOTS)
