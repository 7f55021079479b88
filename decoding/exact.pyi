import numpy as np
from numpy.typing import NDArray

from shardtag.decoding.chain import Chain
from shardtag.features.source import FeatureSource

class Exact(Chain):
    def decode(self, source: FeatureSource, masks: NDArray[np.int32] | None = None) -> NDArray[np.uint16]: ...
