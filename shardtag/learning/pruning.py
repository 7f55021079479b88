"""Making a trained table smaller, at a small cost in accuracy."""

import numpy as np

from shardtag.features.table import Table


def pruned(table: Table, share: float) -> Table:
    """Without the weights below `share` of the mean size. The rest are rounded to a power of two below that limit.

    With a share of 0, only zeros go.
    """
    weights = table["weight"]
    sizes = np.abs(weights)
    least = max(int(share * int(sizes.sum(dtype=np.int64)) / max(int(np.count_nonzero(sizes)), 1)), 1)
    least = min(least, np.iinfo(np.int32).max)
    table = table.where(sizes >= least)
    shift = max(least.bit_length() - 2, 0)
    return table.holding(weight=(table["weight"] + (1 << shift >> 1)) >> shift << shift) if len(table) else table
