import numpy as np
from numpy.typing import NDArray

from shardtag.decoding.exact import Exact
from shardtag.decoding.system import System
from shardtag.features.source import FeatureSource

def rank_exactly(
    chain: Exact, source: FeatureSource, masks: NDArray[np.int32] | None, n: int
) -> tuple[NDArray[np.uint16], NDArray[np.float64]]: ...
def rank_beam(system: System, width: int, n: int) -> tuple[NDArray[np.uint16], NDArray[np.float64]]: ...
