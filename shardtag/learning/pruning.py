"""Makes a trained table smaller, at a small cost in accuracy."""

import numpy as np

from shardtag.features.table import Table


def pruned(table: Table, share: float) -> Table:
    """The table without the weights below `share` of the mean magnitude. With a share of 0, only zeros go."""
    magnitudes = np.abs(table["weight"])
    nonzero = max(int(np.count_nonzero(magnitudes)), 1)
    threshold = int(share * int(magnitudes.sum(dtype=np.int64)) / nonzero)
    threshold = min(max(threshold, 1), np.iinfo(np.int32).max)
    table = table.where(magnitudes >= threshold)
    # The rest are rounded to multiples of a power of two below the threshold, which take fewer bytes to store.
    step = 1 << max(threshold.bit_length() - 2, 0)
    return table.with_arrays(weight=(table["weight"] + step // 2) // step * step)
