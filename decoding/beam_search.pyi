import numpy as np
from numpy.typing import NDArray

from shardtag.decoding.search import Search
from shardtag.decoding.system import System
from shardtag.decoding.violation import Update

class BeamSearch(Search):
    def __init__(self, system: System, width: int, rule: Update, gold: NDArray[np.uint16]) -> None: ...
