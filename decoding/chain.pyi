import numpy as np
from numpy.typing import NDArray

from shardtag.decoding.structure import Structure
from shardtag.features.source import FeatureSource
from shardtag.features.store import Store

AVOIDED: int
FORBIDDEN: int

class Chain:
    def __init__(self, weights: Store, structure: Structure) -> None: ...
    def score(self, source: FeatureSource) -> None: ...
    def use_masks(self, masks: NDArray[np.int32]) -> None: ...
    def features_along(
        self, source: FeatureSource, path: NDArray[np.uint16]
    ) -> list[tuple[list[tuple[int, float]], list[tuple[int, float]]]]: ...
