import numpy as np
from numpy.typing import NDArray

from shardtag.decoding.chain import Chain
from shardtag.decoding.search import Search
from shardtag.features.source import FeatureSource

class ChainSearch(Search):
    def __init__(self, chain: Chain, source: FeatureSource, gold: NDArray[np.uint16]) -> None: ...
