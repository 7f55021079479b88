"""The lattice against its slow twin, which tries every path through the choices that pruning keeps."""

import itertools
import random
from collections import Counter

import numpy as np
import pytest
from helpers import dict_of, table_of

from shardtag.decoding.lattice import UNKNOWN, Choices, Lattice, RaggedArray
from shardtag.decoding.search import Rival
from shardtag.features.templates.extraction import Extractor, TemplateFeatures
from shardtag.features.templates.template import parse_template
from shardtag.features.weights.store import UNIT, Store
from shardtag.learning.learner import Learner
from shardtag.text.cells import Cells

KEPT, PARTS, CHOICES = 6, 12, 9


class Problem:
    def __init__(self, seed, linked):
        rng = random.Random(seed)
        words = rng.choices("abc", k=rng.randint(1, 4))
        self.features = TemplateFeatures(
            Extractor(parse_template("U0:%x[0,0]\nU1:%x[1,0]", 1)), Cells.of_strings(words)
        )
        self.keys = self.features.keys(0)
        self.parts = [[choice, *rng.sample(range(CHOICES, PARTS), rng.randint(0, 2))] for choice in range(CHOICES)]
        self.context = [rng.getrandbits(64) for _ in range(PARTS)] if linked else None
        self.allowed = [rng.sample(range(CHOICES), rng.randint(1, CHOICES)) for _ in words]
        self.gold = [rng.choice(choices) for choices in self.allowed]
        keys = sorted({*itertools.chain(*self.keys), *(self.context or ())})
        self.weights = {(key, part): rng.randint(-UNIT, UNIT) for key in keys for part in range(PARTS)}

    def lattice(self, store, gold=None):
        numbers = np.arange(len(self.keys), dtype=np.int32)
        gold = gold and np.array(gold, np.uint16)
        return Lattice(
            store, self.features, Choices(self.parts), self.context, RaggedArray(self.allowed), numbers, gold
        )

    def features_of(self, path):
        found = Counter(
            (key, part)
            for keys, choice in zip(self.keys, path, strict=True)
            for key in keys
            for part in self.parts[choice]
        )
        for before, after in itertools.pairwise(path) if self.context else ():
            found.update((self.context[left], right) for left in self.parts[before] for right in self.parts[after])
        return found

    def best(self, margin=0, gold=None):
        def own(token, choice):
            score = sum(self.weights[key, part] for key in self.keys[token] for part in self.parts[choice])
            return score - margin * (choice == self.gold[token])

        def total(path):
            score = sum(self.weights[entry] * count for entry, count in self.features_of(path).items())
            return score - margin * sum(map(int.__eq__, path, self.gold))

        kept = [
            sorted(choices, key=lambda choice: -own(token, choice))[:KEPT] for token, choices in enumerate(self.allowed)
        ]
        return list(
            max(itertools.product(*({*each, *(gold or ())[t : t + 1]} for t, each in enumerate(kept))), key=total)
        )


@pytest.mark.parametrize("linked", [False, True])
def test_the_best_path_and_the_update_are_the_twins(linked):
    for seed in range(40):
        problem = Problem(seed, linked)
        store = Store(table_of(problem.weights), PARTS)
        assert problem.lattice(store).decode().tolist() == problem.best()
        learner = Learner(store, Rival.COST_AUGMENTED, True, 1.0)
        learner.learn([problem.lattice(store, problem.gold)], np.zeros(1, np.uint64))
        difference = problem.features_of(problem.gold)
        difference.subtract(problem.features_of(problem.best(UNIT, problem.gold)))
        assert dict_of(learner.take_changes(False), "change") == {e: UNIT * n for e, n in difference.items() if n}


@pytest.mark.parametrize("scale", [1, UNIT])  # at 1, many choices tie
@pytest.mark.parametrize("count", [5, 40, 150])
def test_a_list_of_all_the_choices_keeps_the_best_and_the_earliest(count, scale):
    rng = random.Random(count)
    words = rng.choices("abcde", k=40)
    features = TemplateFeatures(Extractor(parse_template("U0:%x[0,0]\nU1:%x[1,0]", 1)), Cells.of_strings(words))
    parts = [rng.sample(range(PARTS), rng.randint(1, 4)) for _ in range(count)]
    keys = sorted({*itertools.chain(*features.keys(0))})
    weights = {(key, part): rng.randint(-scale, scale) for key in keys for part in range(PARTS)}
    store, allowed = Store(table_of(weights), PARTS), RaggedArray([range(count)])
    lattice = Lattice(store, features, Choices(parts), None, allowed, np.zeros(len(words), np.int32))
    for own, kept in zip(features.keys(0), lattice.alternatives()[0].tolist(), strict=True):
        scores = [sum(weights[key, part] for key in own for part in each) for each in parts]
        assert kept[:count] == sorted(range(count), key=lambda choice: -scores[choice])[:KEPT]


def test_an_unknown_choice_teaches_nothing_and_a_wrong_one_is_refused():
    problem = Problem(0, linked=True)
    store = Store(table_of(problem.weights), PARTS)
    learner = Learner(store, Rival.COST_AUGMENTED, False, 1.0)
    learner.learn([problem.lattice(store, [UNKNOWN] * len(problem.gold))], np.zeros(1, np.uint64))
    assert (learner.examples, learner.updates) == (1, 0)
    with pytest.raises(ValueError, match="one gold choice"):
        problem.lattice(store, [CHOICES] * len(problem.gold))
    with pytest.raises(ValueError, match="do not fit the weights"):
        problem.lattice(Store(table_of({(1, 0): 1}), 2))
