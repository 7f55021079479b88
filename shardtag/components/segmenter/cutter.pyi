from collections.abc import Callable
from typing import final

import numpy as np
from numpy.typing import NDArray
from typing_extensions import Self

from shardtag.decoding.chains.boundaries import NgramSearch
from shardtag.features.arrays import Integers
from shardtag.text.cells import Cells
from shardtag.text.folding.scanner import Scanner

@final
class Cutter:
    def __new__(
        cls,
        search: NgramSearch,
        scanner: Scanner | None,
        variants: NDArray[np.uint32],
        junctions: Callable[[Cells], Integers | None],
    ) -> Self: ...
    def cut(self, text: str) -> list[str] | None: ...
    def cut_lines(self, text: str) -> tuple[list[str], list[bytes]]: ...
