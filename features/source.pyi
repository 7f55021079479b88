import numpy as np
from numpy.typing import NDArray

class FeatureSource:
    sentences: int
    tokens: int
    def sizes(self) -> NDArray[np.uint32]: ...
