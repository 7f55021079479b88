import numpy as np
from numpy.typing import NDArray

from shardtag.features.table import Table

UNIT: int
WEIGHT_LIMIT: int
VECTOR_PATH: str

class Store:
    labels: int
    width: int
    def __init__(self, table: Table, labels: int) -> None: ...
    def row(self, key: int) -> NDArray[np.float64]: ...
