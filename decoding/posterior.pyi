import numpy as np
from numpy.typing import NDArray

from shardtag.decoding.chain import Chain
from shardtag.features.source import FeatureSource

MOST_LABELS: int

class Posterior:
    def __init__(self, chain: Chain, temperature: float) -> None: ...
    def of(
        self, source: FeatureSource, masks: NDArray[np.int32] | None, path: NDArray[np.uint16]
    ) -> tuple[NDArray[np.float32], NDArray[np.float64]]: ...
