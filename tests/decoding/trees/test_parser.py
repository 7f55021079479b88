import itertools
import random

import numpy as np
import pytest
from helpers import dict_of, table_of
from parser_twin import RICHER, TEMPLATE, ParserTwin, random_tree
from problems import changed, nonzero

from shardtag.components.options import TRIGGERS, UPDATES, Options
from shardtag.components.parser.tree_model import TreeModel, learnable
from shardtag.corpus.labels import trees
from shardtag.decoding.trees.arcs import Arcs
from shardtag.errors import ShardtagError
from shardtag.features.lists.resources import NO_RESOURCES
from shardtag.features.templates.parser_template import parse_parser_template
from shardtag.features.weights.sparse import Sparse, sparse_or_store
from shardtag.features.weights.store import Store
from shardtag.learning.learner import Learner
from shardtag.text.cells import Cells


class Treebank:
    def __init__(self, seed, sentences=30, longest=5):
        rng = random.Random(seed)
        self.texts = ["".join(rng.choices("xyz", k=rng.randint(1, longest))) for _ in range(sentences)]
        self.trees = [random_tree(rng, len(text)) for text in self.texts]
        self.arcs = sorted({arc for tree in self.trees for arc in learnable(tree)[1]})

    def parser(self, template=TEMPLATE, threshold=None, **options):
        return TreeModel(Options("parse", template, search="beam", **options), NO_RESOURCES, self.arcs, 1, threshold)

    def learn(self, parser, weights, trigger="mistake", learner="pa"):
        store = Store(table_of(weights), parser.size)
        compiled = Learner(store, TRIGGERS[trigger], learner == "perceptron", 1)
        search = parser.search(store, Cells.of_text(self.texts), parser.encode(self.trees), None)
        compiled.learn([search], np.arange(len(self.texts), dtype=np.uint64))
        return compiled, compiled.take_changes(average=False)

    def random_weights(self, parser):
        """For every feature that some epochs of training meet."""
        weights, rng = {}, random.Random(0)
        for _ in range(4):
            weights = changed(weights, self.learn(parser, weights)[1])
        return {entry: rng.randint(-99_999, 99_999) for entry in weights}

    def decode(self, parser, weights):
        return parser.decode(Store(table_of(weights), parser.size), Cells.of_text(self.texts))


@pytest.mark.parametrize(("trigger", "learner"), [("mistake", "pa"), ("cost", "pa"), ("mistake", "perceptron")])
@pytest.mark.parametrize("update", UPDATES)
def test_the_compiled_parser_equals_the_twin(update, trigger, learner):
    treebank, width = Treebank(len(update)), 1 + len(update) % 3
    parser = treebank.parser(RICHER, beam=width, update=update)
    compiled, changes = treebank.learn(parser, {}, trigger, learner)
    gold = [tuple(parser.encode([tree])["moves"].tolist()) for tree in treebank.trees]
    twin, weights = ParserTwin(RICHER, Arcs(treebank.arcs).kinds), {}
    errors, loss = twin.learn(weights, zip(treebank.texts, gold, strict=True), width, update, trigger, learner)
    assert (compiled.errors, compiled.loss) == (errors, pytest.approx(loss))
    # The twin's features have names where the compiled ones have hashes.
    ours, theirs = (
        sorted((move, v) for (_, move), v in w.items()) for w in (dict_of(changes, "change"), nonzero(weights))
    )
    assert ours == theirs != []


@pytest.mark.parametrize("template", [TEMPLATE, RICHER])
def test_an_unbounded_merged_beam_finds_the_best_of_all_trees(template):
    treebank = Treebank(0, sentences=60, longest=4)
    weights = treebank.random_weights(treebank.parser(template))

    def found(merge, beam):
        return treebank.decode(treebank.parser(template, merge=merge, beam=beam), weights)

    assert found(True, 10_000) == found(False, 10_000) != found(False, 1)


@pytest.mark.parametrize("trigger", ["mistake", "cost"])
@pytest.mark.parametrize("update", [rule for rule in UPDATES if rule != "standard"])
def test_merged_scores_are_those_of_real_derivations(update, trigger):
    # The learner scores each rival afresh from its moves, so a wrong link would show as a non-violation.
    treebank = Treebank(1, sentences=200, longest=14)
    parser = treebank.parser(merge=True, beam=12, update=update)
    compiled, _ = treebank.learn(parser, treebank.random_weights(parser), trigger, "perceptron")
    assert (compiled.updates > 100, compiled.non_violations) == (True, 0)


@pytest.mark.parametrize("beam", [1, 6, 20])
def test_sparse_weights_give_the_trees_that_a_store_does(beam):
    treebank = Treebank(3, longest=9)
    parser = treebank.parser(RICHER, beam=beam)
    weights = {entry: value >> 4 << 4 for entry, value in treebank.random_weights(parser).items()}
    sparse = sparse_or_store({"parser": table_of(weights)}, "parser", parser.size)
    assert type(sparse) is Sparse
    assert parser.decode(sparse, Cells.of_text(treebank.texts)) == treebank.decode(parser, weights)


def test_a_beam_threshold_runs_from_greedy_search_to_the_whole_beam_and_leaves_training_alone():
    treebank = Treebank(4, longest=9)
    whole, greedy = (treebank.parser(RICHER, beam=beam, merge=False) for beam in (6, 1))
    loose, tight = (treebank.parser(RICHER, threshold, beam=6, merge=False) for threshold in (1000, 0))
    weights = treebank.random_weights(whole)
    assert treebank.decode(loose, weights) == treebank.decode(whole, weights) != treebank.decode(greedy, weights)
    assert treebank.decode(tight, weights) == treebank.decode(greedy, weights)
    changes = [dict_of(treebank.learn(parser, weights)[1], "change") for parser in (tight, whole)]
    assert changes[0] == changes[1]


@pytest.mark.parametrize("merge", [False, True])
def test_every_output_is_a_tree_with_one_root(merge):
    treebank = Treebank(2, sentences=100, longest=30)
    parser = treebank.parser(merge=merge, beam=3)
    for weights in ({}, treebank.random_weights(parser)):
        for heads, labels in treebank.decode(parser, weights):
            assert (heads.count(0), trees.word_in_cycle(heads)) == (1, None)
            assert [label == "r" for label in labels] == [head == 0 for head in heads]
            assert set(labels) <= {"a", "b", "r"}


def test_lifting_makes_any_tree_projective_and_lowering_undoes_it():
    rng, restored = random.Random(0), 0
    for size in itertools.islice(itertools.cycle(range(1, 12)), 500):
        heads, labels = tree = random_tree(rng, size)[0], [f"l{i}" for i in range(size)]
        lifted, names = learnable(tree)
        spans = [sorted(arc) for arc in enumerate(lifted, 1)]
        assert not any(a < c < b < d for a, b in spans for c, d in spans)
        arcs = Arcs(set(names))
        rebuilt = arcs.tree(list(arcs.oracle(lifted, [arcs.numbers[name] for name in names])))
        assert rebuilt == trees.lifted(heads, labels)
        restored += trees.lowered(*rebuilt) == tree
    assert restored > 300  # a word whose true head was lifted too may be out of reach
    assert trees.lowered(*trees.lifted([3, 0, 2, 2], list("abcd"))) == ([3, 0, 2, 2], list("abcd"))


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("A:", "1 to 6 atoms"),
        ("A:s0", "is not an atom"),
        ("A:s4.word", "the nodes are"),
        ("A:q0.l1.word", "the nodes are"),
        ("L:s0.lemma", "no earlier T line names lemma"),
        ("L:s0.label", "that node has no label"),
        ("Tword:%x[0,1]", "already is an attribute"),
        ("Thead:%x[0,6]", "the last one that features may read is 5"),
    ],
)
def test_a_bad_parser_template_is_refused_with_its_line(line, message):
    with pytest.raises(ShardtagError, match=f"template:2: .*{message}"):
        parse_parser_template(f"Tword:%x[0,0]\n{line}\nL:s0.word", 2)


def test_of_several_roots_the_one_with_the_largest_tree_stays():
    assert trees.single_rooted([0, 0, 2], ["punct", "ROOT", "obj"]) == ([2, 0, 2], ["punct", "ROOT", "obj"])
