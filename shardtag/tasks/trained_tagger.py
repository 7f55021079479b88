"""A tagger with its weights, and all that it can say of some sentences."""

import itertools
import threading
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shardtag.corpus.cells import Cells
from shardtag.decoding import posterior
from shardtag.decoding.beam import WIDEST
from shardtag.decoding.chain import FORBIDDEN, Chain
from shardtag.decoding.exact import Exact
from shardtag.decoding.label_moves import LabelMoves
from shardtag.decoding.ranking import rank_beam, rank_exactly
from shardtag.errors import ShardtagError
from shardtag.features.store import Store
from shardtag.features.table import Table
from shardtag.tasks.constraints import Masks
from shardtag.tasks.explanation import Evidence, decision
from shardtag.tasks.predictor import Decision, UnmetConstraint
from shardtag.tasks.tagger import Tagger

Labels = NDArray[np.uint16]
FREE = Masks()


class TrainedTagger:
    """All threads share the weights. Each gets a Chain of its own, so there is no lock to hold across a fork."""

    def __init__(self, tagger: Tagger, weights: Table) -> None:
        self.tagger = tagger
        self.weights = Store(weights, tagger.size)
        self._thread = threading.local()

    def _chain(self, masks: Masks) -> Chain:
        mine = self._thread
        if not hasattr(mine, "chain"):
            mine.chain, mine.rows = self.tagger.chain(self.weights), None
        chain: Chain = mine.chain
        if mine.rows is not masks.rows:
            chain.use_masks(self.tagger.structure.masks if masks.rows is None else masks.rows)
            mine.rows = masks.rows
        return chain

    def decode(self, cells: Cells, masks: Masks = FREE) -> Labels:
        labels = self.tagger.decode(self._chain(masks), cells, masks.numbers)
        if masks.rows is not None and len(unmet := np.flatnonzero(masks.rows[masks.numbers, labels] == FORBIDDEN)):
            sentence = int(np.searchsorted(np.cumsum(cells.sizes()), unmet[0], "right"))
            raise UnmetConstraint(sentence, "no output meets all that is known of this sentence")
        return labels

    def nbest(self, cells: Cells, masks: Masks, n: int) -> tuple[Labels, NDArray[np.float64]]:
        self.decode(cells, masks)  # fails if the masks allow nothing
        chain, features = self._chain(masks), self.tagger.features(cells)
        if isinstance(chain, Exact):
            return rank_exactly(chain, features, masks.numbers, n)
        width = min(self.tagger.options.beam + 4 * n, WIDEST)
        return rank_beam(LabelMoves(chain, features, masks.numbers, merge=False), width, n)

    def posterior(
        self, cells: Cells, masks: Masks, labels: Labels, temperature: float
    ) -> tuple[NDArray[np.float32], NDArray[np.float64]]:
        if self.tagger.size > posterior.MOST_LABELS:
            raise ShardtagError(f"probabilities are for models of up to {posterior.MOST_LABELS:,} labels")
        weigher = posterior.Posterior(self._chain(masks), temperature)
        return weigher.of(self.tagger.features(cells), masks.numbers, labels)

    def explain(self, cells: Cells, labels: Labels, names: Sequence[str]) -> list[list[Decision]]:
        """The rival of a token's label is the best other one that could follow the same labels."""
        tokens = zip(
            self.tagger.feature_names(cells),
            self._chain(FREE).features_along(self.tagger.features(cells), labels),
            labels.tolist(),
            strict=True,
        )
        return [list(self._decisions(itertools.islice(tokens, size), names)) for size in cells.sizes().tolist()]

    def _decisions(self, tokens: Iterator[tuple[Any, Any, int]], names: Sequence[str]) -> Iterator[Decision]:
        inner, structure, before = self.tagger.labels, self.tagger.structure, list[int]()
        for (text, own_names, pair_names), (own, context), label in tokens:
            if before:
                last = f"after {names[before[-1]]}"
                own_names = [*own_names, *(f"{name} {last}" for name in pair_names), *[last] * structure.transitions]
                if structure.order == 2 and len(before) > 1:
                    own_names.append(f"after {names[before[-2]]} {names[before[-1]]}")
            rows = (value * self.weights.row(key) for key, value in own + context)
            rivals = inner.seen & inner.may_follow(before[-1] if before else None)
            yield decision(text, names, label, rivals, list(map(Evidence, own_names, rows)))
            before.append(label)
