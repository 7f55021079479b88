from collections.abc import Sequence
from typing import final

from typing_extensions import Self

from shardtag.decoding.search import Search
from shardtag.features.arrays import Floats, Integers, Labels
from shardtag.features.source import FeatureSource
from shardtag.features.weights.weights import Weights

UNKNOWN: int

@final
class RaggedArray:
    def __init__(self, lists: Sequence[Sequence[int]]) -> None: ...
    @staticmethod
    def of_arrays(sizes: Integers, items: Labels) -> RaggedArray: ...

@final
class Choices:
    def __init__(self, lists: Sequence[Sequence[int]]) -> None: ...

class Lattice(Search):
    def __new__(
        cls,
        weights: Weights,
        source: FeatureSource,
        choices: Choices,
        context: Sequence[int] | None,
        allowed: RaggedArray,
        numbers: Integers,
        gold: Labels | None = None,
        unlinked: float = 0,
        seed: int = 0,
    ) -> Self: ...
    def decode(self) -> Labels: ...
    def alternatives(self) -> tuple[Labels, Floats]: ...
