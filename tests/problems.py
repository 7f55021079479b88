"""Small random labelling problems, in the forms that the compiled code and the twin each take."""

import itertools
import random

import numpy as np
from helpers import dict_of, table_of
from twin import Twin

from shardtag.components.options import TRIGGERS, Options
from shardtag.components.sequence.decoder import Decoder
from shardtag.components.sequence.model import SequenceModel
from shardtag.corpus.labels.segments import SegmentLabels
from shardtag.features.lists.resources import NO_RESOURCES
from shardtag.features.weights.store import UNIT, Store
from shardtag.jobs.core.pool import Pool
from shardtag.learning.learner import Learner
from shardtag.text.cells import Cells

TEMPLATE = "U0:%x[0,0]\nU1:%x[-1,0]\nU2:%x[0,0]/%x[1,0]\nB"
PAIRS = TEMPLATE + "\nB1:%x[0,0]"
# The models that exact search needs a trellis for.
RICHER = {"order 2": {"order": 2}, "B macros": {"template": PAIRS}, "both": {"order": 2, "template": PAIRS}}


def all_labels(long_kinds, short_kinds=""):
    return [f"{place}-{kind}" for kind in long_kinds for place in "BMES"] + [f"S-{kind}" for kind in short_kinds]


def keys_of(tagger, text):
    features = tagger.features(Cells.of_text([text]))
    return list(zip(features.keys(0), features.keys(0, pairs=True), strict=True))


class Problem:
    def __init__(self, seed, labels=None, sentences=12, longest=4, alphabet="abc", template=TEMPLATE, **options):
        self.rng = rng = random.Random(seed)
        labels = labels or all_labels(*[("", "pqr"), ("x", ""), ("x", "pq"), ("xy", "p")][seed % 4])
        self.tagger = SequenceModel(Options("segtag", template, **options), NO_RESOURCES, SegmentLabels(labels))
        self.twin = Twin(self.tagger)
        self.texts = ["".join(rng.choices(alphabet, k=rng.randint(1, longest))) for _ in range(sentences)]
        self.sentences = [keys_of(self.tagger, text) for text in self.texts]

    def random_weights(self, density=0.7, scale=UNIT):
        histories = list(itertools.product(range(self.tagger.size), repeat=self.twin.order))
        tokens = {str(token): token for sentence in self.sentences for token in sentence}.values()
        keys = sorted({key for token in tokens for before in histories for key in self.twin.keys(token, before)})
        entries = [(key, label) for key in keys for label in range(self.tagger.size)]
        return {entry: self.rng.randint(-scale, scale) for entry in entries if self.rng.random() < density}

    def random_gold(self):
        return [self.rng.choice(self.twin.paths(len(text))) for text in self.texts]

    def decode(self, weights):
        labels = iter(Decoder(self.tagger, table_of(weights)).decode(Cells.of_text(self.texts)).tolist())
        return [tuple(next(labels) for _ in text) for text in self.texts]

    def learn(self, weights, texts, gold, trigger="mistake", learner="pa", C=1.0, variances=None, batch=1, threads=1):
        """One compiled pass. Returns the learner and its changes."""
        store = Store(table_of(weights), self.tagger.size)
        compiled = Learner(store, TRIGGERS[trigger], learner == "perceptron", C, batch=batch)
        if variances:
            table, is_learnt = variances
            compiled.use_variances(Store(table, 1), is_learnt)
        labels = np.array([label for path in gold for label in path], np.uint16)
        searches = [
            self.tagger.search(self.tagger.chain(store), self.tagger.features(Cells.of_text(texts)), labels)
            for _ in range(threads)
        ]
        with Pool(threads) as pool:
            compiled.learn(searches, np.arange(len(texts), dtype=np.uint64), pool)
        return compiled, compiled.take_changes(average=True)


def changed(weights, changes):
    total = dict(weights)
    for entry, change in dict_of(changes, "change").items():
        total[entry] = total.get(entry, 0) + change
    return nonzero(total)


def nonzero(weights):
    return {entry: value for entry, value in weights.items() if value}
