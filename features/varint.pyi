from typing import Any

import numpy as np
from numpy.typing import NDArray

def encode(values: NDArray[Any]) -> NDArray[np.uint8]: ...
def decode(data: NDArray[np.uint8], values: NDArray[Any]) -> int: ...
