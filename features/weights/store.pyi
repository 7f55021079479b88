from typing import final

from typing_extensions import Self

from shardtag.features.arrays import Keys
from shardtag.features.table import Table
from shardtag.features.weights.base import Base
from shardtag.features.weights.weights import Weights

UNIT: int
WEIGHT_LIMIT: int
VECTOR_PATH: str

@final
class Store(Weights):
    def __new__(cls, weights: Table | Base, labels: int, own_keys: Keys | None = None) -> Self: ...
