import numpy as np
from numpy.typing import NDArray

from shardtag.corpus.cells import Cells
from shardtag.features.table import Table
from shardtag.features.tally import Tally

LEXICON_FOLDS: int

def count_lexicon(cells: Cells, kinds: NDArray[np.int32], counts: Tally, longest: int = ...) -> None: ...
def word_keys(words: Cells) -> NDArray[np.uint64]: ...

class Lexicon:
    def __init__(self, table: Table, kinds: list[str], held_out: bool = False, longest: int = ...) -> None: ...
    def matches(self, cells: Cells) -> list[tuple[int, int, int]]: ...
