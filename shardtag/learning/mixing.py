"""Rules that mix the shards' weight changes into one.

Every shard starts from the same weights and a rule's shares sum to one, so mixing the changes is the
paper's mixing of the weights themselves.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from shardtag.features.table import Table, align

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Changes:
    """One block of weights. Shard `shard[i]` changed weight `weight[i]` by `change[i]`, in shard order."""

    weights: int
    shard: NDArray[np.intp]
    weight: NDArray[np.intp]
    change: Floats
    errors: NDArray[np.int64]  # of every shard, also those that changed nothing here

    def total(self, values: Floats) -> Floats:
        """For each weight, the sum of `values` over the shards that changed it."""
        return np.bincount(self.weight, values, self.weights).astype(np.float64, copy=False)


MixingRule = Callable[[Changes], Floats]


def uniform(changes: Changes) -> Floats:
    """Eq. 9 and 10: every shard has the same share."""
    return changes.total(changes.change) / len(changes.errors)


def error(changes: Changes) -> Floats:
    """Eq. 11: a shard's share is its share of the wrong examples."""
    if not changes.errors.any():
        return uniform(changes)
    return changes.total(changes.change * changes.errors[changes.shard]) / int(changes.errors.sum())


def per_weight(changes: Changes) -> Floats:
    """Each weight is shared by the shards that changed it, so that a rare feature keeps its whole step."""
    return changes.total(changes.change) / changes.total(np.ones_like(changes.change))


def momentum(changes: Changes) -> Floats:
    """As `per_weight` here. The driver, which knows the earlier epochs, adds the rest: see momentum.py."""
    return per_weight(changes)


def total(changes: Changes) -> Floats:
    """Not a rule for weights: it adds up counts."""
    return np.minimum(changes.total(changes.change), np.iinfo(np.int32).max)


RULES: dict[str, MixingRule] = {"uniform": uniform, "error": error, "per-weight": per_weight, "momentum": momentum}


def mix(tables: Sequence[Table], errors: Sequence[int], rule: MixingRule) -> Table:
    """Apply a rule to each array of the shards' tables, given in shard order."""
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
    return entries.holding(**mixed)
