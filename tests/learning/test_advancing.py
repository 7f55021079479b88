import random

import pytest
from helpers import dict_of, table_of

from shardtag.features.table import Table
from shardtag.learning.averaging import advance

SHARDS, EPOCH = 4, 3


def random_table(rng, **ranges):
    entries = {(rng.randrange(40) << 58, rng.randrange(6)) for _ in range(90)}
    tables = {name: table_of({e: rng.randint(*bounds) for e in entries}, name) for name, bounds in ranges.items()}
    return next(iter(tables.values())).with_arrays(**{name: table[name] for name, table in tables.items()})


def slow_advance(old, mixed, momentum):
    new = {"weight": {}, "average": {}, "velocity": {}}
    share = 3 / (EPOCH + 2) if momentum else 2 / (EPOCH + 1)
    for entry in {entry for values in (*old.values(), *mixed.values()) for entry in values}:
        weight, average, velocity = (old.get(name, {}).get(entry, 0) for name in new)
        change, mean, shards = (mixed.get(name, {}).get(entry, 0) for name in ("change", "mean_change", "shards"))
        velocity = round(0.7 * (1 - 1 / shards) * (velocity + change)) if shards else 0
        if shards:
            change += velocity
            mean = change - round((change - mean) / SHARDS)
        values = weight + change, average + round((weight + mean - average) * share), velocity
        for name, value in zip(new, values, strict=True):
            new[name].update({entry: value} if value else {})
    return {name: values for name, values in new.items() if values}


@pytest.mark.parametrize("momentum", [False, True])
@pytest.mark.parametrize("blocks", [1, 5, 100])
def test_advancing_matches_its_slow_twin(momentum, blocks):
    rng, wide = random.Random(blocks), (-99_999, 99_999)
    old = random_table(rng, weight=wide, average=wide, **({"velocity": wide} if momentum else {}))
    mixed = random_table(rng, change=wide, mean_change=wide, **({"shards": (1, SHARDS)} if momentum else {}))
    new = Table.join(
        [advance(*pair, EPOCH, SHARDS) for pair in zip(old.split(blocks), mixed.split(blocks), strict=True)]
    )
    old, mixed, new = ({name: dict_of(table, name) for name in table.arrays} for table in (old, mixed, new))
    assert new == slow_advance(old, mixed, momentum)
