import numpy as np
from numpy.typing import NDArray
from typing_extensions import Self

from shardtag.features.arrays import Keys
from shardtag.features.source import FeatureSource

class Numbering:
    def number(self, source: FeatureSource, rules: int) -> NDArray[np.uint32]: ...
    def keys(self) -> Keys: ...

class NumberedFeatures(FeatureSource):
    def __new__(cls, sizes: NDArray[np.uint32], numbers: NDArray[np.uint32], own_keys: Keys) -> Self: ...
