from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from shardtag.features.tally import Tally

class Rival(IntEnum):
    BEST = 0
    RUNNER_UP = 1
    COST_AUGMENTED = 2

class Search:
    examples: int
    def sizes(self) -> NDArray[np.uint32]: ...
    def count_features(self, counts: Tally) -> None: ...
    def count_agreements(self, counts: Tally) -> None: ...
