import numpy as np
from numpy.typing import NDArray

from shardtag.features.source import FeatureSource

class StoredFeatures(FeatureSource):
    def __init__(
        self,
        sizes: NDArray[np.uint32],
        counts: NDArray[np.uint32],
        keys: NDArray[np.uint64],
        values: NDArray[np.float64],
    ) -> None: ...
