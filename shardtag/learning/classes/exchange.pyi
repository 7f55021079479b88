import numpy as np
from numpy.typing import NDArray

from shardtag.features.arrays import Integers

class Exchange:
    def __init__(self, starts: NDArray[np.int64], contexts: Integers, weights: Integers, size: int) -> None: ...
    @property
    def classes(self) -> Integers: ...
    def move(self, first: int, end: int) -> int: ...
