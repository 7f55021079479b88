import numpy as np
from numpy.typing import NDArray

from shardtag.features.source import FeatureSource
from shardtag.features.store import Store

AVOIDED: int
FORBIDDEN: int

class Chain:
    def __init__(
        self, weights: Store, inner: int, transition_keys: NDArray[np.uint64], masks: NDArray[np.int32]
    ) -> None: ...
    def decode(self, source: FeatureSource, masks: NDArray[np.int32] | None = None) -> NDArray[np.uint16]: ...
