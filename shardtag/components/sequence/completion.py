"""When a model goes on learning, its own answers stand in for those that the new data leaves open."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from shardtag.caching import cached_property
from shardtag.components.sequence.model import SequenceModel
from shardtag.components.stages import INITIAL, Tables
from shardtag.decoding.chains.chain import AVOIDED, FORBIDDEN, Chain
from shardtag.features.arrays import Labels
from shardtag.features.source import FeatureSource
from shardtag.features.weights.store import Store


class Completion:
    """Turns sets of allowed labels into the labels that the initial model finds best among them."""

    def __init__(self, model: SequenceModel, tables: Tables, allowed: Callable[[int], NDArray[np.bool_]]) -> None:
        self._model = model
        self._tables = tables
        self._allowed = allowed

    def completed(self, features: Callable[[], FeatureSource], gold: Labels) -> Labels:
        """Without an initial model, the sets stay open."""
        if INITIAL not in self._tables or gold.max(initial=0) < self._model.size:
            return gold
        sets, mask_numbers = np.unique(gold, return_inverse=True)
        # The initial model has no score for a new label, so it gives one only where it must.
        own_mask = np.where(self._tables[INITIAL].has_label(self._model.size), self._model.structure.masks[0], AVOIDED)
        masks = [np.where(self._allowed(number), own_mask, FORBIDDEN) for number in sets.tolist()]
        self._chain.use_masks(np.array(masks, np.int32))
        return self._model.best_labels(self._chain, features(), mask_numbers.astype(np.int32))

    @cached_property
    def _chain(self) -> Chain:
        return self._model.chain(Store(self._tables[INITIAL], self._model.size))
