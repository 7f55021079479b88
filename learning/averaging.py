"""The weights between epochs: the latest ones, and their average over time."""

import numpy as np

from shardtag.features.store import WEIGHT_LIMIT
from shardtag.features.table import Table, align


def starting_weights(average: bool) -> Table:
    return Table.empty("weight", "average") if average else Table.empty("weight")


def advance(weights: Table, mixed: Table, epoch: int) -> Table:
    """The weights after an epoch's mixed changes. Any block of keys can be advanced on its own.

    In the average, epoch e counts e times: the first epochs, which are far from the answer, soon fade.
    """
    entries, (old, changed) = align([weights, mixed])
    arrays = {name: np.zeros(len(entries), np.int32) for name in weights.arrays}
    for name, array in arrays.items():
        array[old] = weights[name]
    if "average" in arrays:
        epoch_mean = arrays["weight"].copy()
        epoch_mean[changed] += mixed["mean_change"]
        arrays["average"] += np.rint((epoch_mean - arrays["average"]) * (2 / (epoch + 1))).astype(np.int32)
    arrays["weight"][changed] += mixed["change"]
    np.clip(arrays["weight"], -WEIGHT_LIMIT, WEIGHT_LIMIT, out=arrays["weight"])
    return entries.holding(**arrays)


def predicting_weights(weights: Table) -> Table:
    return weights.holding(weight=weights["average" if "average" in weights.arrays else "weight"])
