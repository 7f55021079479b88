import numpy as np
from numpy.typing import NDArray

from shardtag.corpus.cells import Cells
from shardtag.corpus.tokens import Token

class WordWriter:
    def __init__(self, tags: list[str | None]) -> None: ...
    def lines(self, cells: Cells, labels: NDArray[np.uint16]) -> str: ...
    def tokens(self, texts: list[str], cells: Cells, labels: NDArray[np.uint16]) -> list[list[Token]]: ...
