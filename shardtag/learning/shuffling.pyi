import numpy as np
from numpy.typing import NDArray

def permute(ordinals: NDArray[np.uint64], size: int, seed: int) -> NDArray[np.uint64]: ...
