from typing_extensions import Self

from shardtag.decoding.system import System
from shardtag.decoding.trees.arcs import Arcs
from shardtag.decoding.trees.parser_state import StateReader
from shardtag.features.arrays import Integers, Labels
from shardtag.features.source import FeatureSource
from shardtag.features.weights.weights import Weights

class ArcStandard(System):
    def __new__(cls, weights: Weights, reader: StateReader, source: FeatureSource, arcs: Arcs, merge: bool) -> Self: ...
    def teach(self, heads: Integers, arcs: Labels, dropout: float, seed: int) -> None: ...
    def set_threshold(self, threshold: float) -> None: ...
    def replay(self, example: int, moves: Labels) -> list[tuple[list[int], list[bool]]]: ...
