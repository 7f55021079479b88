from collections.abc import Sequence
from concurrent.futures import Executor

import numpy as np
from numpy.typing import NDArray
from typing_extensions import Self

from shardtag.decoding.search import Rival, Search
from shardtag.features.arrays import Map
from shardtag.features.table import Table
from shardtag.features.weights.store import Store

class Learner:
    examples: int
    errors: int
    cost: int
    updates: int
    non_violations: int
    loss: float
    search_seconds: float
    assisting_seconds: float
    def __new__(
        cls,
        weights: Store,
        rival: Rival,
        perceptron: bool,
        aggressiveness: float,
        vocabulary: Store | None = None,
        max_weights: int | None = None,
        seed: int = 0,
        batch: int = 1,
    ) -> Self: ...
    def use_variances(self, variances: Store, is_learnt: NDArray[np.bool_]) -> None: ...
    def learn(self, searches: Sequence[Search], order: NDArray[np.uint64], pool: Executor | None = None) -> None: ...
    def skip(self, examples: int) -> None: ...
    def take_changes(self, average: bool, map: Map = ...) -> Table: ...
