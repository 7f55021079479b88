from enum import IntEnum

from shardtag.corpus.cells import Cells
from shardtag.features.arrays import Keys

class Form(IntEnum):
    TYPED = 0
    PLAIN = 1
    SHAPE = 2

def hashed(cells: Cells, form: Form) -> Keys: ...
