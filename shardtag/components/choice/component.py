"""The ChoiceComponent: a component that learns a ChoiceModel."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator

from shardtag.components.choice.model import ChoiceModel
from shardtag.components.component import EXACT_SEARCH, Component
from shardtag.components.jackknife import training_inputs
from shardtag.components.stages import Chunk, Stage, Tables
from shardtag.decoding.search import Search
from shardtag.features.weights.sparse import sparse_or_store
from shardtag.features.weights.weights import Weights


class ChoiceComponent(Component):
    """A subclass encodes the "gold" choices, and its own "cells" unless it reads an earlier tagger's output."""

    fixed_options = EXACT_SEARCH

    @property
    @abstractmethod
    def model(self) -> ChoiceModel: ...

    def stages(self) -> list[Stage]:
        return [self.train_stage(self.model.parts, self.searches)]

    def searches(self, weights: Weights, tables: Tables, chunks: Iterable[Chunk]) -> Iterator[Search]:
        for chunk, cells in training_inputs(self, tables, chunks):
            arrays = chunk[self.name]
            yield self.model.lattice(weights, cells, arrays["gold"], chunk.get("seed"), arrays)

    def weights(self, tables: Tables) -> Weights:
        return sparse_or_store(tables, self.name, len(self.model.parts))
