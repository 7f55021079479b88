"""Names for the arrays that compiled code takes and gives."""

import numpy as np
from numpy.typing import NDArray

Keys = NDArray[np.uint64]
Labels = NDArray[np.uint16]  # the numbers of labels, or of moves
Integers = NDArray[np.int32]
Floats = NDArray[np.float64]
