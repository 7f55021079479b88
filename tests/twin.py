"""The slow twin: the papers' search and learner in plain Python. Weights are {(key, label): integer}."""

from collections import Counter
from itertools import pairwise

from shardtag.decoding.chain import AVOIDED
from shardtag.features.store import UNIT


class Twin:
    """A sentence is a list of feature keys for each token."""

    def __init__(self, tagger):
        self.names = tagger.labels.names
        self.seen = tagger.labels.seen.tolist()
        self.transition_keys = tagger.transition_keys.tolist()

    def may_follow(self, previous, label):
        before, name = "S-" if previous is None else self.names[previous], self.names[label]
        return name[0] in "BS" if before[0] in "ES" else name[0] in "ME" and name[2:] == before[2:]

    def paths(self, length):
        paths = [()]
        for _ in range(length):
            labels = range(len(self.names))
            paths = [(*p, y) for p in paths for y in labels if self.may_follow(p[-1] if p else None, y)]
        return [path for path in paths if self.names[path[-1]][0] in "ES"]

    def phi(self, sentence, path):
        features = Counter((key, label) for keys, label in zip(sentence, path, strict=False) for key in keys)
        if self.transition_keys:
            features.update((self.transition_keys[a], b) for a, b in pairwise(path))
        return features

    def score(self, weights, sentence, path):
        return dot(weights, self.phi(sentence, path)) + sum(AVOIDED for label in path if not self.seen[label])

    def ranking(self, weights, sentence, cost_against=None):
        """Every path, best first. Ties go to lower labels, from the end backwards."""

        def rank(path):
            cost = UNIT * hamming(path, cost_against) if cost_against else 0
            return -self.score(weights, sentence, path) - cost, path[::-1]

        return sorted(self.paths(len(sentence)), key=rank)

    def difference(self, sentence, gold, rival):
        difference = self.phi(sentence, gold)
        difference.subtract(self.phi(sentence, rival))
        return difference

    def learn(self, weights, examples, trigger="mistake", learner="pa", C=1.0):
        """One pass, in place. Returns the number of errors, and the sum of the weights after each example."""
        errors, total = 0, Counter()
        for sentence, gold in examples:
            ranking = self.ranking(weights, sentence, gold if trigger == "cost" else None)
            rival = ranking[0]
            errors += rival != gold
            if trigger == "margin" and rival == gold and len(ranking) > 1:
                rival = ranking[1] if all(self.seen[label] for label in ranking[1]) else gold
            step(weights, self.difference(sentence, gold, rival), hamming(gold, rival), learner, C)
            total.update(weights)
        return errors, total


def step(weights, difference, cost, learner, C):
    loss = cost - dot(weights, difference) / UNIT
    norm = sum(value * value for value in difference.values())
    if loss > 0 and norm > 0:
        tau = 1 if learner == "perceptron" else min(C, loss / norm)
        for entry, value in difference.items():
            weights[entry] = weights.get(entry, 0) + round(UNIT * tau * value)


def dot(weights, features):
    return sum(weights.get(entry, 0) * value for entry, value in features.items())


def hamming(a, b):
    return sum(x != y for x, y in zip(a, b, strict=False))
