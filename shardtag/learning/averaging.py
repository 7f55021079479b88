"""Keeps the weights between epochs, as a Table with the latest "weight", and perhaps its "average" and "velocity"."""

import numpy as np

from shardtag.features.table import Table
from shardtag.learning import advancing


def starting_weights(average: bool, earlier: Table | None = None) -> Table:
    weights = Table.empty("weight") if earlier is None else earlier
    return weights.with_arrays(weight=weights["weight"], average=weights["weight"]) if average else weights


def advance(weights: Table, mixed: Table, epoch: int, shards: int) -> Table:
    """Return a block of weights after an epoch's mixed changes to it.

    In the average, epoch e counts e times, or with momentum e(e + 1) times: the first epochs, which are far from the
    answer, soon fade.
    """
    has_momentum = "shards" in mixed.arrays  # only that rule counts them
    fading = 2 if has_momentum else 1  # the degree of the polynomial in e
    share = (fading + 1) / (epoch + fading)
    rows, entries = advancing.measure(weights, mixed)
    keys, sizes, labels = np.empty(rows, np.uint64), np.empty(rows, np.uint16), np.empty(entries, np.uint16)
    names = [*weights.arrays, "velocity"] if has_momentum else weights.arrays
    arrays = {name: np.empty(entries, np.int32) for name in names}
    advancing.write(weights, mixed, keys, sizes, labels, arrays, share, shards)
    return Table(keys, sizes, labels, arrays)


def predicting_weights(weights: Table) -> Table:
    return weights.with_arrays(weight=weights["average" if "average" in weights.arrays else "weight"])
