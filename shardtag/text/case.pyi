import numpy as np
from numpy.typing import NDArray

from shardtag.text.cells import Cells

def lowered(cells: Cells) -> Cells: ...
def cases_of(words: Cells) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]: ...
