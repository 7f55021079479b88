import random

import numpy as np
import pytest
from helpers import dict_of, entity_sentences, table_of
from problems import Problem

import shardtag
from shardtag.decoding.search import Rival
from shardtag.features.numbering import NumberedFeatures, Numbering
from shardtag.features.selection import select_rows
from shardtag.features.weights.store import Store
from shardtag.learning.learner import Learner
from shardtag.text.cells import Cells


def test_keys_are_numbered_as_they_first_appear():
    problem = Problem(0, sentences=600, longest=30, alphabet=list(map(chr, range(0x4E00, 0x4F00))))
    numbering, halves = Numbering(), (problem.texts[:300], problem.texts[300:])
    numbers = np.concatenate([numbering.number(problem.tagger.features(Cells.of_text(half)), 3) for half in halves])
    keys = [key for sentence in problem.sentences for own, _ in sentence for key in own]
    assert numbering.keys().tolist() == list(dict.fromkeys(keys))
    assert numbering.keys()[numbers].tolist() == keys
    assert len(numbering.keys()) > 5000  # so the table has grown


@pytest.mark.parametrize("seed", range(4))
def test_numbered_features_learn_what_their_keys_do(seed):
    problem = Problem(seed, sentences=30, dropout=0.3)
    tagger, start = problem.tagger, table_of(problem.random_weights(density=0.3))
    gold = np.array([label for path in problem.random_gold() for label in path], np.uint16)
    plain, numbering = tagger.features(Cells.of_text(problem.texts)), Numbering()
    numbers, keys = numbering.number(plain, 3), numbering.keys()

    def changes(store, features):
        learner = Learner(store, Rival.BEST, False, 1.0, max_weights=40, seed=seed)
        learner.learn([tagger.search(tagger.chain(store), features, gold, seed)], np.arange(30, dtype=np.uint64))
        return dict_of(learner.take_changes(average=True), "mean_change")

    numbered = changes(Store(start, tagger.size, keys), NumberedFeatures(plain.sizes(), numbers, keys))
    assert numbered == changes(Store(start, tagger.size), plain) != {}


def test_a_number_without_a_key_is_refused():
    tagger = Problem(0).tagger
    features = NumberedFeatures(np.ones(1, np.uint32), np.array([0, 1, 2], np.uint32), np.ones(2, np.uint64))
    with pytest.raises(ValueError, match="out of range"):
        tagger.chain(Store(table_of({}), tagger.size)).score(features)


@pytest.mark.parametrize("seed", range(5))
def test_selecting_rows_matches_its_slow_twin(seed):
    rng = random.Random(seed)
    entries = {(rng.randrange(10, 50) << 58, rng.randrange(4)): rng.randint(1, 9) for _ in range(20 * seed)}
    wanted = sorted(rng.randrange(64) << 58 for _ in range(30))
    selected = select_rows(table_of(entries), np.array(wanted, np.uint64))
    assert dict_of(selected) == {entry: value for entry, value in entries.items() if entry[0] in wanted}


@pytest.mark.parametrize("options", [{}, {"min_count": 2}, {"beam": 2}], ids=str)
def test_a_shard_is_numbered_once_or_without_room_never_and_learns_the_same(options, monkeypatch):
    def trained():
        return shardtag.train("label", entity_sentences(100), epochs=4, **options)._stored.pack()

    made = []
    monkeypatch.setattr("shardtag.jobs.core.own_keys.Numbering", lambda: made.append(1) or Numbering())
    numbered = trained()
    assert len(made) == 2
    monkeypatch.setattr("shardtag.jobs.core.own_keys.BYTES_PER_FEATURE", 10**15)
    assert trained() == numbered
    assert len(made) == 2
