"""Mixes the shards' weight changes into one change. `mix` does it, by one of the `RULES`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from shardtag.features.arrays import Floats, Integers
from shardtag.features.table import Table, align

MOMENTUM = 0.7


@dataclass(frozen=True)
class Changes:
    """The changes to a block of weights, in shard order: shard `shard[i]` moved weight `weight[i]` by `change[i]`."""

    weights: int  # how many the block has
    shard: NDArray[np.intp]
    weight: NDArray[np.intp]
    change: Floats
    errors: NDArray[np.int64]  # of every shard, also those that changed nothing here

    def total(self, values: Floats) -> Floats:
        """For each weight, the sum of `values` over the shards that changed it."""
        return np.bincount(self.weight, values, self.weights).astype(np.float64, copy=False)


MixingRule = Callable[[Changes], Floats]


def uniform(changes: Changes) -> Floats:
    """Eq. 9 and 10: every shard has the same share, mu_i = 1 / shards."""
    return changes.total(changes.change) / len(changes.errors)


def error(changes: Changes) -> Floats:
    """Eq. 11: a shard's share is its share of the wrong examples, mu_i = errors_i / all errors."""
    if not changes.errors.any():
        return uniform(changes)
    return changes.total(changes.change * changes.errors[changes.shard]) / int(changes.errors.sum())


def per_weight(changes: Changes) -> Floats:
    """Each weight is shared by the shards that changed it, so that a rare feature keeps its whole step."""
    return changes.total(changes.change) / changes.total(np.ones_like(changes.change))


def momentum(changes: Changes) -> Floats:
    """As `per_weight` here. `advance` in averaging.py knows the earlier epochs, and adds `with_momentum`."""
    return per_weight(changes)


def total(changes: Changes) -> Floats:
    """Not a rule for weights: it adds up counts."""
    return np.minimum(changes.total(changes.change), np.iinfo(np.int32).max)


RULES: dict[str, MixingRule] = {"uniform": uniform, "error": error, "per-weight": per_weight, "momentum": momentum}


def mix(tables: Sequence[Table], errors: Sequence[int], rule: MixingRule) -> Table:
    """Mix each array of the shards' tables, given in shard order: change = sum over shards i of mu_i * change_i.

    The rule chooses the shares mu_i. They sum to one and every shard starts from the same weights, so this is the
    paper's mixing of the weights themselves, w = sum of mu_i * w_i.
    """
    entries, places = align(tables)
    shard = np.repeat(np.arange(len(tables)), [len(table) for table in tables])
    weight = np.concatenate(places)
    mixed = {}
    for name in tables[0].arrays:
        change = np.concatenate([table[name] for table in tables], dtype=np.float64)
        changes = Changes(len(entries), shard, weight, change, np.array(errors, np.int64))
        mixed[name] = np.rint(rule(changes)).astype(np.int32)
    if rule is momentum:
        mixed["shards"] = np.bincount(weight, minlength=len(entries)).astype(np.int32)
    return entries.with_arrays(**mixed)


def with_momentum(mixed: Table, velocity: Integers | int, shards: int) -> Table:
    """The mixed changes with momentum added, and the new "velocity". `mixed["shards"]` is each weight's n.

    Mixing n shards' changes to a weight keeps 1/n of their sum. Where those changes keep pointing one way, momentum
    makes up for it; a weight that one shard changed has lost nothing, and gets none. In Nesterov's form:

        velocity = MOMENTUM * (1 - 1/n) * (velocity + change),    weight += change + velocity
    """
    velocity = np.rint(MOMENTUM * (1 - 1 / mixed["shards"]) * (velocity + mixed["change"])).astype(np.int32)
    change = mixed["change"] + velocity
    if "mean_change" not in mixed.arrays:
        return mixed.with_arrays(change=change, velocity=velocity)
    # A mix of many shards is an average already, and the mean over their passes would only trail it.
    lag = np.rint((change - mixed["mean_change"]) / shards).astype(np.int32)
    return mixed.with_arrays(change=change, velocity=velocity, mean_change=change - lag)
