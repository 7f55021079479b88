"""The slow twin: the papers' search and learner in plain Python. Weights are {(key, label): integer}."""

from collections import Counter

from shardtag.decoding.chains.chain import AVOIDED
from shardtag.features.keys import combined_key
from shardtag.features.weights.store import UNIT


class Twin:
    """A sentence has, for each token, the keys of its features and of those that read a pair of labels."""

    def __init__(self, tagger):
        self.names = tagger.labels.names
        self.seen = tagger.labels.seen.tolist()
        self.label_keys = tagger.structure.label_keys.tolist()
        self.transitions, self.order = tagger.structure.transitions, tagger.structure.order

    def may_follow(self, previous, label):
        before, name = "S-" if previous is None else self.names[previous], self.names[label]
        return name[0] in "BS" if before[0] in "ES" else name[0] in "ME" and name[2:] == before[2:]

    def successors(self, prefix, length):
        labels = [y for y in range(len(self.names)) if self.may_follow(prefix[-1] if prefix else None, y)]
        return [(*prefix, y) for y in labels if len(prefix) + 1 < length or self.names[y][0] in "ES"]

    def paths(self, length, steps=None):
        paths = [()]
        for _ in range(steps or length):
            paths = [longer for path in paths for longer in self.successors(path, length)]
        return paths

    def keys(self, token, before):
        """A token's feature keys after the labels `before`."""
        keys, pair_keys = token
        atoms = [self.label_keys[label] for label in before[-2:]]
        if atoms:
            keys = keys + [combined_key(key, atoms[-1]) for key in pair_keys] + atoms[-1:] * self.transitions
        if self.order == len(atoms) == 2:
            keys = [*keys, combined_key(combined_key(atoms[0], 3), atoms[1])]
        return keys

    def phi(self, sentence, path):
        return Counter((key, y) for i, y in enumerate(path) for key in self.keys(sentence[i], path[:i]))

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

    def learn(self, weights, examples, trigger="mistake", learner="pa", C=1.0, variances=None, batch=1):
        """One pass, in place. Returns the number of errors, and the sum of the weights after each example."""
        errors, total = 0, Counter()
        for place, (sentence, gold) in enumerate(examples):
            if place % batch == 0:
                searched = dict(weights)
            ranking = self.ranking(searched, sentence, gold if trigger == "cost" else None)
            rival = ranking[0]
            errors += rival != gold
            if trigger == "margin" and rival == gold and len(ranking) > 1:
                rival = ranking[1] if all(self.seen[label] for label in ranking[1]) else gold
            difference = self.difference(sentence, gold, rival)
            cost = hamming(gold, rival)
            # An earlier step of the minibatch may have mended the mistake.
            if trigger == "margin" or dot(weights, difference) <= UNIT * cost * (trigger == "cost"):
                step(weights, difference, cost, learner, C, ranking[0] != gold, variances)
            total.update(weights)
        return errors, total

    def beams(self, weights, sentence, width, cost_against=()):
        """The beam after each step, as {prefix: score}, best first."""
        beam = {(): 0}
        for _ in sentence:
            longer = [path for prefix in beam for path in self.successors(prefix, len(sentence))]
            scores = {p: self.score(weights, sentence, p) + UNIT * hamming(p, cost_against) for p in longer}
            best_of_state = {}
            for path in sorted(longer, key=lambda path: -scores[path]):
                best_of_state.setdefault(path[-self.order :], path)
            beam = {path: scores[path] for path in list(best_of_state.values())[:width]}
            yield beam

    def learn_with_beam(self, weights, examples, width, update, trigger="mistake", learner="pa", C=1.0):
        """One pass, in place. Returns the number of errors."""
        errors = 0
        for sentence, gold in examples:
            beams = list(self.beams(weights, sentence, width, gold if trigger == "cost" else ()))
            rival = choose_rival(beams, gold, lambda prefix: self.score(weights, sentence, prefix), update)  # noqa: B023
            errors += (wrong := rival is not None)
            if not wrong and trigger == "margin":
                rival = [*beams[-1], None][1]
            if rival:
                difference = self.difference(sentence, gold[: len(rival)], rival)
                step(weights, difference, hamming(gold, rival), learner, C, wrong)
        return errors


def choose_rival(beams, gold, score, update):
    """The prefix to update against, or None if the search was right."""
    best = [next(iter(beam)) for beam in beams]
    if best[-1] == gold:
        return None
    leads = {path: beam[path] - score(gold[: len(path)]) for path, beam in zip(best, beams, strict=True)}
    wrong = [path for path in best if path != gold[: len(path)]]
    early = next((path for path, beam in zip(best, beams, strict=True) if gold[: len(path)] not in beam), best[-1])
    return {
        "standard": best[-1],
        "early": early,
        "max-violation": max(reversed(wrong), key=leads.get),
        "latest": [path for path in wrong if leads[path] >= 0][-1],
        "hybrid": best[-1] if leads[best[-1]] >= 0 else early,
    }[update]


def step(weights, difference, cost, learner, C, wrong, variances=None):
    loss = cost - dot(weights, difference) / UNIT
    shares = {entry: (variances or {}).get(entry, 1) for entry, value in difference.items() if value}
    largest = max(shares.values(), default=1)
    direction = {entry: share * difference[entry] / largest for entry, share in shares.items()}
    norm = dot(direction, difference)
    if (loss > 0 or (wrong and learner == "perceptron")) and norm > 0:
        tau = 1 if learner == "perceptron" else min(C, loss / norm)
        for entry, value in direction.items():
            weights[entry] = weights.get(entry, 0) + round(UNIT * tau * value)


def dot(weights, features):
    return sum(weights.get(entry, 0) * value for entry, value in features.items())


def hamming(a, b):
    return sum(x != y for x, y in zip(a, b, strict=False))
