"""Choosing spans by a threshold on their probability, in place of the best path alone.

A span of the best path stays if its bounds and its type together are likely enough. That rule would miss many names at
a low threshold, since a doubtful name's probability is split among its possible types and bounds. So below one half,
every other token that is likely enough to be in any span is put in one too. For that rule, the probability is
raised where the model is known to be too sure: for a word that is in spans elsewhere in its document, between two
tokens that are in spans, as in "Gulf of Mexico" and "J. Day", and beside one, as in "Ray's" and "Acme Inc.".
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shardtag.components.label_set import Calibration
from shardtag.components.sequence.constraints import Masks
from shardtag.components.sequence.decoder import Decoder
from shardtag.corpus.batch import WORD, Batch, Marks
from shardtag.corpus.labels.segments import OUTSIDE, SegmentLabels, first_tokens, sizes_of
from shardtag.decoding.chains.chain import FORBIDDEN
from shardtag.features.arrays import Floats, Labels
from shardtag.text.case import lowered
from shardtag.text.cells import Cells
from shardtag.text.numbering import numbered

ADDS_BELOW = 0.5  # a threshold from here up asks for precision, so it only drops spans
# These were chosen on the dev data of two corpora.
COOLING = 3  # the temperature for single tokens is so many times lower
DOCUMENT_SHARE = 0.3  # a word has at least this much of its mean probability in its document
GAP_FACTOR, GAP_SHARE = 10, 0.3  # a token's probability is multiplied so, up to this much of its lesser neighbour's
EDGE_FACTOR, EDGE_SHARE = 30, 0.1  # and then so, up to this much of its greater neighbour's

SpanMarginals = NDArray[Any]  # a record for each token: see `span_marginals`


def span_marginals(decoder: Decoder, cells: Cells, masks: Masks, best: Labels, temperature: float) -> SpanMarginals:
    """Return three probabilities for each token.

    `segment` is that of its segment on the best path, `opens` that a span starts with it, and `kinds` that it is in a
    span of each kind. The temperature was fitted to the best path's spans. At that, the countless unlikely spans would
    add up to some doubt at every token, so the last two have a lower one.
    """
    labels = decoder.model.labels
    marginals, onward = decoder.posterior(cells, masks, best, temperature)
    opens = labels.starts_segment[best]
    onward[opens] = marginals[opens, best[opens]]
    found = np.empty(len(best), [("segment", float), ("opens", float), ("kinds", float, (len(labels.long_kinds),))])
    found["segment"] = np.multiply.reduceat(onward, np.flatnonzero(opens))[np.cumsum(opens) - 1]
    marginals, _ = decoder.posterior(cells, masks, best, temperature / COOLING)
    found["opens"] = marginals[:, labels.starts_segment & _in_span(labels)].sum(1)
    for number, kind in enumerate(labels.long_kinds):
        found["kinds"][:, number] = marginals[:, labels.having("BMES", kind)].sum(1)
    return found


def _in_span(labels: SegmentLabels) -> Marks:
    return np.array([name[2:] in labels.long_kinds for name in labels.names])


class SpanChooser:
    """It has one forward-backward pass over a batch, and gives the answers at any threshold."""

    def __init__(
        self,
        batch: Batch,
        labels: SegmentLabels,
        masks: Masks,
        best: Labels,
        marginals: SpanMarginals,
        calibration: Calibration,
        reads_context: bool,
    ) -> None:
        self._labels, self._best, self._kinds = labels, best, marginals["kinds"]
        self._outside = labels.names.index(OUTSIDE)
        inside = self._kinds.sum(1)
        self._segment = _calibrated(marginals["segment"], calibration)
        raised = _with_neighbours(_with_document_share(inside, batch, reads_context), batch)
        self._inside = _calibrated(raised, calibration)
        self._is_best = _in_span(labels)[best]
        self._is_forced = _whole(self._forced(masks), labels.starts_segment[best])
        self._starts_token = _starts_token(batch)
        self._opens = (2 * marginals["opens"] > inside) & self._starts_token
        self._opens[first_tokens(batch.sizes())] = True

    def _forced(self, masks: Masks) -> Marks:
        """Mark the tokens that the user has put in a span, or out of all."""
        if masks.rows is None:
            return np.zeros(len(self._best), bool)
        is_forbidden = masks.rows == FORBIDDEN
        decides = is_forbidden[:, self._outside] | is_forbidden[:, _in_span(self._labels)].all(1)
        return np.asarray(decides[masks.numbers])

    def answers(self, tagged: Callable[[Labels], Batch], threshold: float) -> Batch:
        """Return what `tagged` makes of the labels. A token has the probability by which its span has passed."""
        is_kept = self._is_best & (self._is_forced | (self._segment >= threshold))
        is_dropped = self._is_best & ~is_kept
        labels = np.where(is_dropped, self._outside, self._best).astype(np.uint16)
        probabilities = np.where(is_dropped, (1 - self._inside).round(6), self._segment)
        if threshold < ADDS_BELOW:
            is_likely = _whole(self._inside >= threshold, self._starts_token)
            is_added = is_likely & ~_whole(is_kept | self._is_forced, self._starts_token)
            if is_added.any():
                labels[is_added], probabilities[is_added] = self._spans_over(is_added)
        return replace(tagged(labels), probabilities=probabilities.tolist())

    def _spans_over(self, tokens: Marks) -> tuple[Labels, Floats]:
        """Cut runs of tokens where a span more likely starts than goes on, and give each part its likeliest kind."""
        opens = (self._opens | ~np.roll(tokens, 1))[tokens]
        firsts, sizes = np.flatnonzero(opens), sizes_of(opens)
        kinds = np.add.reduceat(self._kinds[tokens], firsts).argmax(1)
        labels = self._labels.encode(sizes.astype(np.uint32), self._labels.long_kinds, kinds)
        of_tokens = np.maximum.reduceat(self._inside[tokens], np.flatnonzero(self._starts_token[tokens]))
        least = np.minimum.reduceat(of_tokens, np.flatnonzero(opens[self._starts_token[tokens]]))
        return labels, np.repeat(least, sizes)


def _with_document_share(inside: Floats, batch: Batch, reads_context: bool) -> Floats:
    """Raise each token to its share of its word's mean."""
    if WORD not in batch.layers:
        return inside
    # Only for a model that reads context does a block hold all the texts of a document.
    documents = np.repeat(batch.sentence_documents(), batch.sizes()) if reads_context else batch.text_numbers()
    names, words = numbered(lowered(batch.layers[WORD]), 0)
    _, groups, counts = np.unique(documents * len(names) + words, return_inverse=True, return_counts=True)
    means = (np.bincount(groups, inside) / counts)[groups]
    return np.maximum(inside, DOCUMENT_SHARE * means)


def _with_neighbours(inside: Floats, batch: Batch) -> Floats:
    """Look across the ends of sentences too, since the full stop of an abbreviation may have been taken for one."""
    texts = batch.text_numbers()
    are_joined = texts[:-1] == texts[1:]
    for which, factor, share in ((np.minimum, GAP_FACTOR, GAP_SHARE), (np.maximum, EDGE_FACTOR, EDGE_SHARE)):
        before, after = np.zeros_like(inside), np.zeros_like(inside)
        before[1:], after[:-1] = inside[:-1] * are_joined, inside[1:] * are_joined
        inside = np.maximum(inside, np.minimum(factor * inside, share * which(before, after)))
    return inside


def _calibrated(probabilities: Floats, calibration: Calibration) -> Floats:
    """Round them as `--probabilities` does, so that a threshold means the figure that the user sees."""
    return (calibration.ceiling * probabilities).clip(0, 1).round(6)


def _starts_token(batch: Batch) -> Marks:
    """Mark all but the later words of a multiword token, which share its text and so cannot be in another span."""
    starts, ends = batch.offsets()
    marks: Marks = starts >= np.roll(ends, 1)
    marks[first_tokens(batch.sizes())] = True
    return marks


def _whole(marks: Marks, opens: Marks) -> Marks:
    """Extend marks to the whole of each group of tokens that has one."""
    return np.repeat(np.logical_or.reduceat(marks, np.flatnonzero(opens)), sizes_of(opens))
