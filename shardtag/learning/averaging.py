"""Keeps the weights between epochs, as a Table with the latest "weight", and perhaps its "average" and "velocity"."""

import numpy as np

from shardtag.features.store import WEIGHT_LIMIT
from shardtag.features.table import Table, align
from shardtag.learning.mixing import with_momentum


def starting_weights(average: bool, earlier: Table | None = None) -> Table:
    weights = Table.empty("weight") if earlier is None else earlier
    return weights.with_arrays(weight=weights["weight"], average=weights["weight"]) if average else weights


def advance(weights: Table, mixed: Table, epoch: int, shards: int) -> Table:
    """The weights after an epoch's mixed changes. Any block of keys can be advanced on its own.

    In the average, epoch e counts e times, or with momentum e(e + 1) times: the first epochs, which are far from the
    answer, soon fade.
    """
    entries, (old, changed) = align([weights, mixed])
    arrays = {name: np.zeros(len(entries), np.int32) for name in weights.arrays}
    for name, array in arrays.items():
        array[old] = weights[name]
    fading = 1  # the degree of the polynomial in e
    if "shards" in mixed.arrays:  # only the momentum rule counts them
        fading = 2
        velocity = arrays["velocity"][changed] if "velocity" in arrays else 0
        mixed = with_momentum(mixed, velocity, shards)
        arrays["velocity"] = np.zeros(len(entries), np.int32)
        arrays["velocity"][changed] = mixed["velocity"]
    if "average" in arrays:
        epoch_mean = arrays["weight"].copy()
        epoch_mean[changed] += mixed["mean_change"]
        share = (fading + 1) / (epoch + fading)
        arrays["average"] += np.rint((epoch_mean - arrays["average"]) * share).astype(np.int32)
    arrays["weight"][changed] += mixed["change"]
    np.clip(arrays["weight"], -WEIGHT_LIMIT, WEIGHT_LIMIT, out=arrays["weight"])
    return entries.with_arrays(**arrays)


def predicting_weights(weights: Table) -> Table:
    return weights.with_arrays(weight=weights["average" if "average" in weights.arrays else "weight"])
