"""The Survey: what a worker finds out about each record of a block. None of it depends on another record."""

import re
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from shardtag.corpus.batch import WORD, Batch, Marks, Offsets
from shardtag.corpus.io.sources import Block
from shardtag.corpus.readers.base import Reader
from shardtag.corpus.records.batch import pack_block
from shardtag.features.arrays import Keys
from shardtag.learning.classes.hashing import Form, hashed
from shardtag.text.numbering import numbered

Values = NDArray[np.float64]
Assessed = tuple[Batch, Values | None]  # with the probability of each token's answer, if the model gives any

OVERHEAD = 20  # the effort of annotating a record, in tokens, besides its own. Without it, fragments would win.
_WORD = re.compile(r"[^\W\d_][^\d_/\\@=<>{}|]{0,29}")  # unlike punctuation, numbers, addresses and code


class Survey(NamedTuple):
    """It is plain data, since it may travel from a cluster's task to the driver."""

    block: dict[str, Any]
    reader: list[Any]
    has_probabilities: bool
    # For each record:
    starts: Offsets  # in the block, as its reader's `record_bounds` has them
    ends: Offsets
    sizes: Offsets  # in tokens
    weights: Values  # what a unit of doubt is worth in it; 0 if it has no word
    # For each token:
    keys: Keys
    counted: NDArray[np.uint8]  # 1 or 0: a record's word counts once, where it is least sure
    doubts: Values  # the probability that the answer is wrong; 0 unless it is counted

    def scores(self) -> Values:
        """Return each record's expected errors for the effort."""
        return self.weights * np.bincount(_owners(self.sizes), self.doubts, len(self.sizes))


def survey(assessed: Iterable[Assessed], block: Block, reader: Reader) -> Survey:
    found = list(assessed) or [(Batch.of_rows([], [WORD]), None)]
    starts, ends = reader.record_bounds([batch for batch, _ in found], block).T
    sizes, keys, are_words, doubts = map(np.concatenate, zip(*(_measured(*each) for each in found), strict=True))
    owners = _owners(sizes)
    word_shares = np.bincount(owners, are_words, len(sizes)) / sizes.clip(1)
    weights = word_shares**2 / (sizes + OVERHEAD)
    counted = _least_sure(keys + owners.astype(np.uint64), doubts)
    has_probabilities = any(probabilities is not None for _, probabilities in found)
    packed = pack_block(block), reader.to_record()
    return Survey(*packed, has_probabilities, starts, ends, sizes, weights, keys, counted, doubts * counted)


def _measured(batch: Batch, probabilities: Values | None) -> tuple[Offsets, Keys, Marks, Values]:
    """Return each text's size, and for each token, its key, whether it is a word, and its doubt."""
    words = batch.words
    sizes = np.bincount(batch.text_numbers(), minlength=batch.text_count())
    are_words = np.ones(words.tokens, bool)
    if WORD in batch.layers:
        names, numbers = numbered(words, 0)
        are_words = np.array([bool(_WORD.fullmatch(name)) for name in names], bool)[numbers]
    # Rounded, so that the last bits of a machine's exp() do not show.
    doubts = np.zeros(words.tokens) if probabilities is None else (1 - probabilities).clip(0, 1).round(4)
    return sizes, hashed(words, Form.PLAIN if WORD in batch.layers else Form.ORIGINAL), are_words, doubts


def _owners(sizes: Offsets) -> Offsets:
    return np.repeat(np.arange(len(sizes)), sizes)


def _least_sure(groups: Keys, doubts: Values) -> NDArray[np.uint8]:
    """Mark the token of each group that has the most doubt."""
    order = np.argsort(-doubts, kind="stable")
    marks = np.zeros(len(groups), np.uint8)
    marks[order[np.unique(groups[order], return_index=True)[1]]] = 1
    return marks
