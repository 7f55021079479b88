import numpy as np
from numpy.typing import NDArray

from shardtag.decoding.arcs import Arcs
from shardtag.decoding.parser_state import StateReader
from shardtag.decoding.system import System
from shardtag.features.source import FeatureSource
from shardtag.features.store import Store

class ArcStandard(System):
    def __init__(self, weights: Store, reader: StateReader, source: FeatureSource, arcs: Arcs, merge: bool) -> None: ...
    def teach(self, heads: NDArray[np.int32], arcs: NDArray[np.uint16], dropout: float, seed: int) -> None: ...
    def replay(self, example: int, moves: NDArray[np.uint16]) -> list[tuple[list[int], list[bool]]]: ...
