"""Names for the arrays that compiled code takes and gives, and for the way to work on many of them."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Keys = NDArray[np.uint64]
Labels = NDArray[np.uint16]  # the numbers of labels, or of moves
Integers = NDArray[np.int32]
Floats = NDArray[np.float64]

Map = Callable[..., Iterable[Any]]  # the built-in `map`, or a pool's, which gives the same results in the same order
