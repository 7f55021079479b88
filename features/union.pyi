from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from shardtag.features.table import Table

def union(
    tables: Sequence[Table],
) -> tuple[NDArray[np.uint64], NDArray[np.uint16], NDArray[np.uint16], list[NDArray[np.intp]]]: ...
