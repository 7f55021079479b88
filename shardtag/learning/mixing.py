"""Mixes the shards' weight changes into one change. `mix` does it, by one of the `RULES`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from shardtag.features.arrays import Floats
from shardtag.features.table import Table, align


@dataclass(frozen=True)
class Changes:
    """The changes to a block of weights, in shard order: shard `shard[i]` moved weight `weight[i]` by `change[i]`."""

    weights: int  # how many the block has
    shard: NDArray[np.intp]
    weight: NDArray[np.intp]
    change: Floats
    errors: NDArray[np.int64]  # of every shard, also those that changed nothing here
    sharers: NDArray[np.intp]  # for each weight, how many shards changed it

    def total(self, values: Floats) -> Floats:
        """For each weight, return the sum of `values` over the shards that changed it."""
        return np.bincount(self.weight, values, self.weights).astype(np.float64, copy=False)


MixingRule = Callable[[Changes], Floats]


def uniform(changes: Changes) -> Floats:
    """Give every shard the same share, mu_i = 1 / shards (Eq. 9 and 10)."""
    return changes.total(changes.change) / len(changes.errors)


def error(changes: Changes) -> Floats:
    """Give a shard its share of the wrong examples, mu_i = errors_i / all errors (Eq. 11)."""
    if not changes.errors.any():
        return uniform(changes)
    return changes.total(changes.change * changes.errors[changes.shard]) / int(changes.errors.sum())


def per_weight(changes: Changes) -> Floats:
    """Share each weight among the shards that changed it, so that a rare feature keeps its whole step."""
    return changes.total(changes.change) / changes.sharers


def momentum(changes: Changes) -> Floats:
    """Mix as `per_weight` does. `step` in advancing.pyx knows the earlier epochs, and adds the momentum."""
    return per_weight(changes)


def total(changes: Changes) -> Floats:
    """Add up the shards' values. This rule is for counts, and not for weights."""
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
    sharers = np.bincount(weight, minlength=len(entries))
    mixed = {}
    for name in tables[0].arrays:
        change = np.concatenate([table[name] for table in tables], dtype=np.float64)
        changes = Changes(len(entries), shard, weight, change, np.array(errors, np.int64), sharers)
        mixed[name] = np.rint(rule(changes)).astype(np.int32)
    if rule is momentum:
        mixed["shards"] = sharers.astype(np.int32)
    return entries.with_arrays(**mixed)
