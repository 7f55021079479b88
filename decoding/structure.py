"""The shape of a model of label sequences."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


class Structure(NamedTuple):
    inner: int  # how many kinds have M, E and B labels
    label_keys: NDArray[np.uint64]  # the key of each label's row of transitions, and its atom in other keys
    masks: NDArray[np.int32]  # for each mask, a penalty for each label
    transitions: bool
    order: int  # 2 adds label trigrams
