from shardtag.features.arrays import Floats
from shardtag.features.base import Base
from shardtag.features.table import Table

UNIT: int
WEIGHT_LIMIT: int
VECTOR_PATH: str

class Store:
    labels: int
    width: int
    def __init__(self, weights: Table | Base, labels: int) -> None: ...
    def row(self, key: int) -> Floats: ...
