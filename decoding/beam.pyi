import numpy as np
from numpy.typing import NDArray

from shardtag.decoding.system import System

WIDEST: int

class Beam:
    def __init__(self, system: System, width: int) -> None: ...
    def decode(self) -> NDArray[np.uint16]: ...
