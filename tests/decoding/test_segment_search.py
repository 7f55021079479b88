import random

import numpy as np
import pytest
from problems import all_labels

from shardtag.components.options import Options
from shardtag.components.sequence.model import SequenceModel
from shardtag.corpus.labels.segments import SegmentLabels
from shardtag.decoding.chains.chain import AVOIDED, FORBIDDEN
from shardtag.decoding.chains.segments import SegmentSearch, fits
from shardtag.features.lists.resources import NO_RESOURCES
from shardtag.features.table import Table
from shardtag.features.templates.groups import RuleGroup, recurring_groups
from shardtag.features.templates.template import parse_template
from shardtag.features.weights.frozen import Frozen
from shardtag.features.weights.store import Store
from shardtag.text.cells import Cells

TEMPLATE = "U0:%x[0,0]\nU1:%x[-1,0]\nU2:%x[0,0]/%x[1,0]\nU3:%class[0,0]/%x[0,0]\nU4:%class[-1,0]/%repeats[0,0]\nB"
ALPHABET = "abc12"


class Case:
    """Random texts and weights, with rows both short and long."""

    def __init__(self, long_kinds, short_kinds, scale, alphabet=ALPHABET, sentences=40):
        kinds = [f"k{number}" for number in range(long_kinds + short_kinds)]
        labels = SegmentLabels(all_labels(kinds[:long_kinds], kinds[long_kinds:]))
        self.model = model = SequenceModel(Options("segtag", TEMPLATE), NO_RESOURCES, labels)
        rng = random.Random(scale)
        self.cells = Cells.of_text(["".join(rng.choices(alphabet, k=rng.randint(0, 30))) for _ in range(sentences)])
        features = model.features(self.cells)
        keys = [key for sentence in range(sentences) for token in features.keys(sentence) for key in token]
        keys = np.unique(np.array([*keys, *model.structure.label_keys], np.uint64))
        self.rng = np.random.default_rng(scale)
        densities = self.rng.choice([2 / model.size, 0.8], (len(keys), 1))
        rows, columns = np.nonzero(self.rng.random((len(keys), model.size)) < densities)
        self.table = Table.of_entries(keys[rows], columns, self.rng.integers(-scale, scale + 1, len(rows)) << 9)

    def referred(self, rows=None, numbers=None):
        """Check the search against Viterbi's under a Store, and return how many sentences it could not decide."""
        model, rules = self.model, self.model.template.rules
        chain, twin = (model.chain(weights(self.table, model.size)) for weights in (Frozen, Store))
        if rows is not None:
            chain.use_masks(rows)
            twin.use_masks(rows)
        search = SegmentSearch(chain, model.structure, len(rules), recurring_groups(rules))
        found = search.decode(model.features(self.cells), numbers)
        assert found.tolist() == twin.decode(model.features(self.cells), numbers).tolist()
        return search.referred


@pytest.mark.parametrize("scale", [1, 100, 500])  # at 1, nearly everything ties
@pytest.mark.parametrize("kinds", [(1, 1), (16, 0), (5, 20), (33, 11), (63, 1)], ids=str)
def test_it_finds_the_labels_of_viterbi_by_itself(kinds, scale):
    case = Case(*kinds, scale)
    assert case.referred() == 0
    junctions = case.rng.integers(0, 3, case.cells.tokens, np.int32)
    junctions[np.cumsum([0, *case.cells.sizes()], dtype=int)[:-1] % len(junctions)] = 0
    assert case.referred(case.model.structure.masks, junctions) == 0


def test_sentences_that_need_a_masked_label_are_referred():
    case = Case(3, 2, 100, sentences=300)
    rows = case.rng.choice(np.array([0, AVOIDED, FORBIDDEN], np.int32), (9, case.model.size), p=[0.3, 0.6, 0.1])
    rows[0] = AVOIDED
    numbers = case.rng.choice(9, case.cells.tokens, p=[0.04] + [0.12] * 8).astype(np.int32)
    assert 0 < case.referred(rows, numbers) < 250


@pytest.mark.parametrize("sign", [1, -1])
def test_sentences_whose_scores_need_more_bits_are_referred(sign):
    case = Case(3, 2, 2000, sentences=300)
    weights = case.table["weight"]
    case.table = case.table.with_arrays(weight=sign * ((2000 << 9) - (abs(weights) >> 11 << 9)))
    rows = np.full((1, case.model.size), AVOIDED, np.int32)
    rows[0, case.model.labels.names.index("S-k0")] = 0
    assert 0 < case.referred(rows) < 250


def test_sums_that_displace_each_other_in_the_cache():
    assert Case(2, 1, 100, [chr(0x4E00 + number) for number in range(9000)], sentences=1500).referred() == 0


@pytest.mark.parametrize("kinds", [(2, 63), (0, 9), (1, 0)], ids=str)
def test_other_labels_do_not_fit(kinds):
    case = Case(*kinds, 1, sentences=2)
    assert not fits(Frozen(case.table, case.model.size), case.model.structure, 5)


def test_weights_whose_sums_could_overflow_do_not_fit():
    case = Case(2, 1, 2000, sentences=2)
    assert not fits(Frozen(case.table, case.model.size), case.model.structure, 9)


def test_the_groups_of_a_template():
    lines = "U0:%x[0,0]", "U1:%x[1,0]", "U2:%ends[0,0]", "U3:%ends[0,0]/%x[0,0]", "U4:%inside[0,0]", "U5:%class[1,0]"
    rules = parse_template("\n".join(lines), 1, lexicon=True).rules
    assert recurring_groups(rules) == (RuleGroup([3], [0, 2]), RuleGroup([4, 5], []))
