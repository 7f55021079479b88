import random

import numpy as np
import pytest
from helpers import dict_of, table_of

from shardtag.features.table import Table, align
from shardtag.features.weights.compact import compact, expand
from shardtag.jobs.core.sharding import Deal, default_shards
from shardtag.learning.pruning import nonzero_and_magnitude, pruned, pruning_threshold
from shardtag.learning.shuffling import permute


def random_entries(seed, size=300):
    rng = random.Random(seed)
    keys = [0, 2**64 - 1, *(random.Random(i).getrandbits(64) for i in range(60))]
    values = [-(2**31), 2**31 - 1, -1, 1, 300, -70_000]
    return {(rng.choice(keys), rng.choice([0, 1, 63, 64, 200, 9000])): rng.choice(values) for _ in range(size)}


@pytest.mark.parametrize("blocks", [1, 2, 7, 500])
def test_blocks_join_up_again(blocks):
    entries = random_entries(0)
    parts = table_of(entries).split(blocks)
    assert len(parts) == blocks
    assert dict_of(Table.join(parts)) == entries


def test_align_finds_every_entry_in_the_union():
    sets = [random_entries(seed, size) for seed, size in enumerate([200, 0, 5, 90])]
    union, places = align([table_of(entries) for entries in sets])
    listed = list(dict_of(union.with_arrays(weight=np.ones(len(union)))))
    assert listed == sorted(set().union(*sets))
    assert [[listed[i] for i in found] for found in places] == [sorted(entries) for entries in sets]


def test_where_drops_entries_and_emptied_rows():
    table = table_of({(1, 0): -1, (2, 0): 5, (2, 1): -1, (3, 4): -2})
    kept = table.where(table["weight"] > 0)
    assert (dict_of(kept), kept.keys.tolist()) == ({(2, 0): 5}, [2])


@pytest.mark.parametrize("entries", [{}, {(1, 0): 1 << 16, (1, 1): -(3 << 16)}, random_entries(1)])
def test_the_compact_form_loses_nothing(entries):
    assert dict_of(expand(compact(table_of(entries)))) == entries


@pytest.mark.parametrize("size", [1, 2, 3, 17, 256, 1000])
def test_the_shuffle_is_a_permutation_computed_per_index(size):
    ordinals = np.arange(size, dtype=np.uint64)
    shuffled = permute(ordinals, size, seed=7).tolist()
    assert sorted(shuffled) == list(range(size))
    assert permute(ordinals[size // 2 :], size, seed=7).tolist() == shuffled[size // 2 :]


def test_the_shuffle_follows_the_seed_and_fills_shards_evenly():
    placed = list(Deal([1000], 3, seed=0).place(0, 1000))
    assert placed != list(Deal([1000], 3, seed=1).place(0, 1000))
    assert np.bincount([shard for shard, _ in placed]).tolist() == [334, 333, 333]
    assert len({shard for shard, _ in placed[:20]}) == 3


def test_runs_keep_their_own_shards_wherever_a_batch_starts():
    deal = Deal([5, 3], 1, seed=0)
    placed = [*deal.place(0, 4), *deal.place(4, 4)]
    assert sorted(placed[:5]) == [(0, i) for i in range(5)]
    assert sorted(placed[5:]) == [(1, i) for i in range(3)]


def test_default_shards():
    assert [default_shards(tokens) for tokens in (1, 1_000_000, 1_000_001, 10**10)] == [2, 2, 3, 256]


def test_pruning_drops_small_weights_and_rounds_the_rest():
    def without_small(table, share):
        return pruned(table, pruning_threshold(*nonzero_and_magnitude(table), share))

    table = table_of({(1, 0): 0, (1, 1): 49, (2, 0): -51, (3, 0): 100, (3, 2): -200})  # their mean size is 100
    assert dict_of(without_small(table, 0.5)) == {(2, 0): -48, (3, 0): 96, (3, 2): -192}
    assert (dict_of(without_small(table, 0)), len(without_small(table, 0))) == (dict_of(table), 4)
    assert len(without_small(table, 1e30)) == len(without_small(table_of({}), 1)) == 0


@pytest.mark.parametrize(
    ("size", "seed", "places"),
    [
        (1, 0, [0]),
        (6, 0, [5, 2, 3, 0, 4, 1]),
        (512, 7, [301, 35, 408, 16, 136, 95]),
        (15588, 18446744073709551615, [14138, 9380, 9752, 414, 1493, 9926]),
    ],
)
def test_a_shuffle_never_changes_since_checkpoints_rely_on_it(size, seed, places):
    assert permute(np.arange(len(places), dtype=np.uint64), size, seed).tolist() == places
