import numpy as np
from numpy.typing import NDArray

from shardtag.decoding.chain import Chain
from shardtag.decoding.system import System
from shardtag.features.source import FeatureSource

class LabelMoves(System):
    def __init__(
        self, chain: Chain, source: FeatureSource, masks: NDArray[np.int32] | None = None, merge: bool = True
    ) -> None: ...
