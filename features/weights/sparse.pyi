from collections.abc import Mapping
from typing import final

from typing_extensions import Self

from shardtag.features.table import Table
from shardtag.features.weights.compact import Blocks
from shardtag.features.weights.weights import Weights

def sparse_or_store(tables: Mapping[str, Table], name: str, labels: int) -> Weights: ...

@final
class Sparse(Weights):
    def __new__(cls, blocks: Blocks, labels: int) -> Self: ...
