import numpy as np
from numpy.typing import NDArray

from shardtag.decoding.exact import Exact
from shardtag.decoding.search import Search
from shardtag.features.source import FeatureSource

class ChainSearch(Search):
    def __init__(self, chain: Exact, source: FeatureSource, gold: NDArray[np.uint16]) -> None: ...
