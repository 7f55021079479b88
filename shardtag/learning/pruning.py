"""Makes a trained table smaller, at a small cost in accuracy. Each block is measured, and then pruned, on its own."""

import numpy as np

from shardtag.features.table import Table


def nonzero_and_magnitude(block: Table) -> tuple[int, int]:
    return int(np.count_nonzero(block["weight"])), int(np.abs(block["weight"]).sum(dtype=np.int64))


def pruning_threshold(nonzero: int, magnitude: int, share: float, earlier: Table | None = None) -> int:
    """Return `share` of the mean magnitude of a table's weights. With a share of 0, only zeros are below it.

    Pruning raises that mean. So if the table was learnt from an `earlier`, pruned one, the threshold rises no further.
    """
    threshold = int(share * magnitude / max(nonzero, 1))
    if earlier is not None and len(earlier):
        threshold = min(threshold, int(np.abs(earlier["weight"]).min()))
    return min(max(threshold, 1), np.iinfo(np.int32).max)


def pruned(block: Table, threshold: int) -> Table:
    """Drop the weights below the threshold. Round the rest to a power of two below it, to take fewer bytes."""
    step = 1 << max(threshold.bit_length() - 2, 0)
    block = block.where(np.abs(block["weight"]) >= threshold)
    return block.with_arrays(weight=(block["weight"] + step // 2) & -step)
