"""The Decoder: a SequenceModel with its weights, and all that it can say of some sentences."""

import itertools
import threading
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from shardtag.components.explanation import Contribution, Decision, decision
from shardtag.components.limits import check_nbest_fits
from shardtag.components.sequence.constraints import FREE, Masks
from shardtag.components.sequence.model import SequenceModel
from shardtag.components.sequence.windows import LONGEST_WHOLE, decode_in_windows
from shardtag.decoding.beam import WIDEST
from shardtag.decoding.chains import boundaries, posterior, segments
from shardtag.decoding.chains.chain import Chain
from shardtag.decoding.chains.exact import Exact
from shardtag.decoding.chains.label_moves import LabelMoves
from shardtag.decoding.chains.ranking import rank_beam, rank_exactly
from shardtag.errors import ShardtagError
from shardtag.features.arrays import Floats, Integers, Labels
from shardtag.features.table import Table
from shardtag.features.templates import ngrams
from shardtag.features.templates.groups import recurring_groups
from shardtag.features.templates.lexicon import Lexicon
from shardtag.features.templates.word_scorer import WordScorer
from shardtag.features.weights.frozen import for_prediction
from shardtag.text.cells import Cells


class Decoder:
    """Threads share the weights. Each gets a Chain of its own, so there is no lock to hold across a fork."""

    def __init__(self, model: SequenceModel, weights: Table) -> None:
        self.model = model
        self.weights = for_prediction(weights, model.size)
        self._thread = threading.local()
        # Scorers are lent, so that their tables outlast a server's short-lived threads.
        self._idle_scorers: dict[Lexicon | None, list[WordScorer | None]] = {}
        is_plain = model.is_plain and boundaries.fits(self.weights, model.structure, len(model.template.rules))
        self._boundaries = boundaries.BoundarySearch(self.weights, model.structure) if is_plain else None
        self._ngrams: boundaries.NgramSearch | None = None
        self._by_segments = False

    def search_by_ngrams(self) -> boundaries.NgramSearch | None:
        """Switch to that search if the model allows it. Its tokens must be grapheme clusters, and its lexicon final."""
        model = self.model
        if self._boundaries and len(model.labels.kinds) == 1 and ngrams.fits(model.template):
            new_rows = partial(ngrams.NgramRows, model.template, model.salt, self.weights, model.lexicon)
            self._ngrams = boundaries.NgramSearch(self._boundaries, new_rows)
        return self._ngrams

    def search_by_segments(self) -> None:
        """Switch to that search if the model allows it. It is the fastest where the tokens are characters."""
        model = self.model
        self._by_segments = model.is_plain and segments.fits(self.weights, model.structure, len(model.template.rules))

    def _chain(self, masks: Masks) -> Chain:
        mine = self._thread
        if not hasattr(mine, "chain"):
            mine.chain = self.model.chain(self.weights)
            mine.rows = None
        chain: Chain = mine.chain
        if mine.rows is not masks.rows:
            chain.use_masks(self.model.structure.masks if masks.rows is None else masks.rows)
            mine.rows = masks.rows
        return chain

    def _segment_search(self, masks: Masks) -> segments.SegmentSearch:
        chain, rules = cast(Exact, self._chain(masks)), self.model.template.rules
        if not hasattr(self._thread, "segments"):
            groups = recurring_groups(rules)
            self._thread.segments = segments.SegmentSearch(chain, self.model.structure, len(rules), groups)
        return cast(segments.SegmentSearch, self._thread.segments)

    def decode(self, cells: Cells, masks: Masks = FREE) -> Labels:
        """Return the best label of each token."""
        labels = decode_in_windows(partial(self._search, masks), cells, masks.numbers)
        masks.check(labels)
        return labels

    def decode_plainly(self, cells: Cells, numbers: Integers | None) -> Labels:
        """Decode under the model's own masks, with the least overhead for a short text."""
        if self._boundaries and cells.tokens <= LONGEST_WHOLE:
            return self._boundaries.decode(self.model.features(cells), numbers)
        return self.decode(cells, Masks(numbers))

    def _search(self, masks: Masks, cells: Cells, numbers: Integers | None) -> Labels:
        if self._ngrams:
            self.model.check_lengths(cells)
            return self._ngrams.decode(cells, numbers, masks.rows)
        if self._boundaries:
            return self._boundaries.decode(self.model.features(cells), numbers, masks.rows)
        if self._by_segments:
            return self._segment_search(masks).decode(self.model.features(cells), numbers)
        idle = self._idle_scorers.setdefault(self.model.lexicon, [])  # its owner may replace that, to add hints
        try:
            scorer = idle.pop()
        except IndexError:
            scorer = self.model.scorer(self.weights)
        labels = self.model.decode(self._chain(masks), cells, numbers, scorer)
        # A scorer keeps the buffers of its longest sentence.
        is_small = cells.tokens <= LONGEST_WHOLE or cells.sizes().max() <= LONGEST_WHOLE
        if is_small and len(idle) < boundaries.MOST_IDLE:
            idle.append(scorer)
        return labels

    def nbest(self, cells: Cells, masks: Masks, n: int) -> tuple[Labels, Floats]:
        """Return the tokens' labels and the sentences' scores, by rank."""
        width = min(self.model.options.beam + 4 * n, WIDEST)
        check_nbest_fits(cells, n, 128 * width if self.model.options.search == "beam" else 0)
        self.decode(cells, masks)  # fails if the masks allow nothing
        chain = self._chain(masks)
        features = self.model.features(cells)
        if isinstance(chain, Exact):
            return rank_exactly(chain, features, masks.numbers, n)
        return rank_beam(LabelMoves(chain, features, masks.numbers, merge=False), width, n)

    def posterior(
        self, cells: Cells, masks: Masks, labels: Labels, temperature: float
    ) -> tuple[NDArray[np.float32], Floats]:
        """Return each token's marginals, and the probability of its own label given the previous one."""
        if self.model.size > posterior.MOST_LABELS:
            raise ShardtagError(f"probabilities are for models of up to {posterior.MOST_LABELS:,} labels")
        forward_backward = posterior.Posterior(self._chain(masks), temperature)
        return forward_backward.of(self.model.features(cells), masks.numbers, labels)

    def segment_probabilities(self, cells: Cells, masks: Masks, labels: Labels, temperature: float) -> Floats:
        """Return the joint probability of the bounds and the kind of each segment that the labels spell."""
        firsts = np.flatnonzero(self.model.labels.starts_segment[labels])
        marginals, onward = self.posterior(cells, masks, labels, temperature)
        onward[firsts] = marginals[firsts, labels[firsts]]
        return np.multiply.reduceat(onward, firsts)

    def explain(self, cells: Cells, labels: Labels, names: Sequence[str]) -> list[list[Decision]]:
        """Return a decision for each token. Its rival is the best other label that could follow the same ones."""
        tokens = zip(
            self.model.feature_names(cells),
            self._chain(FREE).features_along(self.model.features(cells), labels),
            labels.tolist(),
            strict=True,
        )
        return [list(self._decisions(itertools.islice(tokens, size), names)) for size in cells.sizes().tolist()]

    def _decisions(self, tokens: Iterator[tuple[Any, Any, int]], names: Sequence[str]) -> Iterator[Decision]:
        labels, structure = self.model.labels, self.model.structure
        before: list[int] = []
        for (text, feature_names, pair_names), (own, context), label in tokens:
            if before:
                last = f"after {names[before[-1]]}"
                feature_names += [f"{name} {last}" for name in pair_names]
                if structure.transitions:
                    feature_names.append(last)
                if structure.order == 2 and len(before) > 1:
                    feature_names.append(f"after {names[before[-2]]} {names[before[-1]]}")
            rows = (value * self.weights.row(key) for key, value in own + context)
            rivals = labels.seen & labels.may_follow(before[-1] if before else None)
            yield decision(text, names, label, rivals, list(map(Contribution, feature_names, rows)))
            before.append(label)
