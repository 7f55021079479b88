"""Momentum between epochs, for the weights that several shards changed.

Mixing n shards' changes to a weight keeps 1/n of their sum. Where those changes keep pointing one way, momentum
makes up for it; a weight that one shard changed has lost nothing, and gets none. In Nesterov's form:

    velocity = MOMENTUM * (1 - 1/n) * (velocity + change),    weight += change + velocity
"""

import numpy as np
from numpy.typing import NDArray

from shardtag.features.table import Table

MOMENTUM = 0.7


def accelerated(mixed: Table, velocity: NDArray[np.int32] | int, shards: int) -> Table:
    """Mixed changes with the new "velocity" in them. `mixed["shards"]` is each weight's n."""
    change = mixed["change"]
    carried = np.rint(MOMENTUM * (1 - 1 / mixed["shards"]) * (velocity + change)).astype(np.int32)
    arrays = {"change": change + carried, "velocity": carried}
    if "mean_change" in mixed.arrays:
        # A mix of many shards is an average already, and the mean over their passes would only trail it.
        lag = (arrays["change"] - mixed["mean_change"]) / shards
        arrays["mean_change"] = arrays["change"] - np.rint(lag).astype(np.int32)
    return mixed.holding(**arrays)
