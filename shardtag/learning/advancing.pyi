import numpy as np
from numpy.typing import NDArray

from shardtag.features.arrays import Integers, Keys, Labels
from shardtag.features.table import Table

def measure(weights: Table, mixed: Table) -> tuple[int, int]: ...
def write(
    weights: Table,
    mixed: Table,
    keys: Keys,
    sizes: NDArray[np.uint16],
    labels: Labels,
    arrays: dict[str, Integers],
    share: float,
    shards: int,
) -> None: ...
