from collections.abc import Callable, Sequence
from typing import Any, TypeVar, final

from shardtag.features.arrays import Map
from shardtag.features.table import Table

_Block = TypeVar("_Block")

@final
class Base:
    labels: int
    def __init__(self, table: Table, labels: int, map: Map = ...) -> None: ...
    @staticmethod
    def of_blocks(
        blocks: Sequence[_Block], read: Callable[[_Block], Table], rows: int, labels: int, map: Map = ...
    ) -> Base: ...
    def to_record(self) -> dict[str, Any]: ...
    @staticmethod
    def from_record(record: dict[str, Any]) -> Base: ...
