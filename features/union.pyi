from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from shardtag.features.arrays import Keys, Labels
from shardtag.features.table import Table

def union(tables: Sequence[Table]) -> tuple[Keys, NDArray[np.uint16], Labels, list[NDArray[np.intp]]]: ...
