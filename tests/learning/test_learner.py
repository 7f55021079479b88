import math

import numpy as np
import pytest
from helpers import dict_of, load_stored, table_of, tagged_lines, write_lines
from problems import RICHER, Problem, all_labels, changed, keys_of, nonzero
from twin import Twin, dot, hamming

from shardtag.components.sequence.model import SequenceModel
from shardtag.corpus.labels.segments import SegmentLabels
from shardtag.features.lists.resources import NO_RESOURCES
from shardtag.features.weights.store import UNIT, WEIGHT_LIMIT
from shardtag.learning.averaging import advance, predicting_weights, starting_weights
from shardtag.learning.mixing import RULES, mix
from shardtag.learning.shuffling import permute
from shardtag.learning.variances import variance_table


@pytest.mark.parametrize("learner", ["pa", "perceptron"])
@pytest.mark.parametrize("trigger", ["mistake", "margin", "cost"])
@pytest.mark.parametrize(("seed", "model"), list(enumerate([{}] * 4 + [*RICHER.values()])))
def test_compiled_learner_equals_the_twin(seed, model, trigger, learner):
    problem = Problem(seed, sentences=20, **model)
    start = problem.random_weights(density=1 if trigger == "margin" else 0.3)
    gold = problem.decode(start)[:10] + problem.random_gold()[10:]
    options = {"trigger": trigger, "learner": learner, "C": [1.0, 0.1][seed % 2]}
    compiled, changes = problem.learn(start, problem.texts, gold, **options)
    weights = dict(start)
    errors, total = problem.twin.learn(weights, zip(problem.sentences, gold, strict=True), **options)
    assert changed(start, changes) == nonzero(weights) != nonzero(start)
    assert (compiled.errors, compiled.non_violations > 0) == (errors, trigger == "margin")
    means = dict_of(changes, "mean_change")
    assert all(abs(start.get(e, 0) + means.get(e, 0) - total[e] / 20) <= 0.501 for e in total)


@pytest.mark.parametrize("seed", range(6))
def test_steps_shared_out_by_variances_equal_the_twins(seed):
    problem = Problem(seed, sentences=20)
    start, gold = problem.random_weights(density=0.3), problem.random_gold()
    initial = table_of(start)
    chosen = np.array([problem.rng.choice([1 / 2, 1 / 8, 1 / 64]) for _ in initial.keys])
    is_learnt = np.arange(problem.tagger.size) > 0
    _, changes = problem.learn(start, problem.texts, gold, variances=(variance_table(initial, chosen), is_learnt))
    shares = dict(zip(initial.keys.tolist(), np.ceil(WEIGHT_LIMIT * chosen) / WEIGHT_LIMIT, strict=True))
    variances = {(key, label): share for key, share in shares.items() for label in range(1, problem.tagger.size)}
    weights = dict(start)
    problem.twin.learn(weights, zip(problem.sentences, gold, strict=True), variances=variances)
    assert changed(start, changes) == nonzero(weights) != changed(start, problem.learn(start, problem.texts, gold)[1])


@pytest.mark.parametrize(
    ("text", "options", "each"),
    [
        ("a", {}, 1 / 2),  # loss 1, and dPhi = (+1, -1)
        ("a", {"C": 0.25}, 1 / 4),
        ("aa", {}, 2 * 2 / 8),  # loss 2, and dPhi = (+2, -2): repeats add up before the norm is taken
        ("aaaa", {"C": 0.0625}, 4 / 16),
        ("aa", {"learner": "perceptron"}, 2),
    ],
)
def test_steps_worked_out_by_hand(text, options, each):
    problem = Problem(0, ["S-p", "S-q"], alphabet="a", template="U0:%x[0,0]")
    key = problem.sentences[0][0][0][0]
    learner, changes = problem.learn({}, [text], [(1,) * len(text)], **options)
    assert changed({}, changes) == {(key, 1): each * UNIT, (key, 0): -each * UNIT}
    assert (learner.errors, learner.updates, learner.loss) == (1, 1, len(text))


def test_features_that_cancel_give_no_update():
    problem = Problem(0, ["S-p", "S-q"], template="U:bias\nU:bias")
    assert problem.learn({}, ["ab"], [(0, 1)])[0].updates == 1
    problem = Problem(0, ["S-p", "S-q"], template="B")
    learner, changes = problem.learn({}, ["a"], [(1,)])
    assert (learner.errors, learner.updates, len(changes)) == (1, 0, 0)


@pytest.mark.parametrize(
    ("rule", "errors", "expected"),
    [
        ("uniform", [1, 3, 4], {(1, 0): 60, (1, 2): -8, (5, 1): 16}),
        ("error", [1, 3, 4], {(1, 0): (120 + 3 * 60) / 8 + 0.5, (1, 2): -3, (5, 1): 18}),
        ("error", [0, 0, 0], {(1, 0): 60, (1, 2): -8, (5, 1): 16}),
        ("per-weight", [1, 3, 4], {(1, 0): 90, (1, 2): -24, (5, 1): 48}),
    ],
)
def test_mixes_worked_out_by_hand(rule, errors, expected):
    shards = [{(1, 0): 120, (1, 2): -24}, {(1, 0): 60, (5, 1): 48}, {}]
    assert dict_of(mix([table_of(shard) for shard in shards], errors, RULES[rule])) == expected


def test_the_average_counts_each_epoch_by_its_number():
    weights = starting_weights(average=True)
    for epoch, (change, mean_change) in enumerate([(600, 300), (600, 0), (-300, -600)], 1):
        mixed = table_of({(1, 0): change}, "change")
        mixed.arrays["mean_change"] = np.array([mean_change], np.int32)
        weights = advance(weights, mixed, epoch, shards=2)
    assert dict_of(weights) == {(1, 0): 900}
    assert dict_of(predicting_weights(weights)) == {(1, 0): (1 * 300 + 2 * 600 + 3 * 600) / 6}


def test_momentum_worked_out_by_hand():
    def epoch(weights, number, *shards):
        tables = [table_of(shard, "change") for shard in shards]
        tables = [table.with_arrays(change=table["change"], mean_change=table["change"] // 2) for table in tables]
        return advance(weights, mix(tables, [1, 1], RULES["momentum"]), number, shards=2)

    both, one = (1, 0), (2, 0)
    weights = epoch(starting_weights(average=True), 1, {both: 1000, one: 400}, {both: 3000})
    assert dict_of(weights) == {both: 2000 + 700, one: 400}  # 700 = 0.7 * (1 - 1/2) * 2000
    assert dict_of(weights, "average") == {both: (1000 + 2700) / 2, one: 300}
    weights = epoch(weights, 2, {both: 300}, {both: 300})
    assert dict_of(weights) == {both: 2700 + 300 + 350, one: 400}  # 350 = 0.35 * (700 + 300)
    assert dict_of(weights, "average") == {both: (2 * 1850 + 6 * 3100) / 8 + 0.5, one: (2 * 300 + 6 * 400) / 8}
    assert dict_of(epoch(weights, 3, {one: 2}, {}), "velocity") == {}


def distance(weights, u):
    return sum((weights.get(entry, 0) - u.get(entry, 0)) ** 2 for entry in {*weights, *u}) / UNIT**2


def separable_problem(seed):
    """Examples, a vector u that separates them by their Hamming losses, and R squared."""
    problem = Problem(seed, all_labels("x", "p"), sentences=60)
    twin, u = problem.twin, problem.random_weights(density=1)
    examples, radius = [], 0
    for text, sentence in zip(problem.texts, problem.sentences, strict=True):
        gold, *rivals = twin.ranking(u, sentence)
        differences = {rival: twin.difference(sentence, gold, rival) for rival in rivals}
        if all(3 * dot(u, d) >= UNIT * hamming(gold, rival) for rival, d in differences.items()):
            examples.append((text, gold))
            radius = max(radius, *(sum(v * v for v in d.values()) for d in differences.values()))
    return problem, examples, {entry: 3 * value for entry, value in u.items()}, radius


@pytest.mark.parametrize("rule", ["uniform", "error"])
@pytest.mark.parametrize("seed", range(3))
def test_the_papers_bounds_hold_on_separable_data(seed, rule):
    problem, examples, u, radius = separable_problem(seed)
    rounding = 0.01
    weights, total = {}, 0
    for _ in range(200):
        results, errors, losses = [], [0] * 3, [0] * 3
        for shard in range(3):
            local = weights
            for text, gold in examples[shard::3]:
                learner, changes = problem.learn(local, [text], [gold], C=math.inf)
                before, local = distance(local, u), changed(local, changes)
                assert learner.loss**2 / radius <= before - distance(local, u) + rounding  # Eq. 14
                errors[shard] += learner.errors
                losses[shard] += learner.loss**2
            results.append(local)
        if not any(errors):
            break
        mu = [1 / 3] * 3 if rule == "uniform" else [count / sum(errors) for count in errors]
        changes = [table_of({e: r.get(e, 0) - weights.get(e, 0) for e in u}, "change") for r in results]
        weights = changed(weights, mix(changes, errors, RULES[rule]))
        assert distance(weights, u) <= np.dot(mu, [distance(r, u) for r in results]) + rounding  # Eq. 17
        total += np.dot(mu, losses)
    assert not any(errors)
    assert 0 < total <= radius * distance({}, u)  # Eq. 19


def test_training_on_one_shard_is_the_serial_twin(train, tmp_path):
    lines = [" ".join(line.split()[:2]) for line in tagged_lines(200, noise=0) if line.split()[0][-1] == "r"]
    lines = [line for line in lines if len(line) <= 8][:15]
    model = load_stored(str(train("segtag", write_lines(tmp_path / "t", lines), preset="paper", shards=1, epochs=2)))
    tagger = SequenceModel(model.options, NO_RESOURCES, SegmentLabels(model.labels.labels))
    examples = [None] * len(lines)
    for line, position in zip(lines, permute(np.arange(len(lines), dtype=np.uint64), len(lines), 0), strict=True):
        items = [item.split("/") for item in line.split()]
        names = [f"{place}-{tag}" for word, tag in items for place in ("", "S", "BE")[len(word)]]
        keys = keys_of(tagger, "".join(word for word, _ in items))
        examples[position] = keys, tuple(map(tagger.labels.names.index, names))
    weights = {}
    Twin(tagger).learn(weights, examples * 2)
    assert dict_of(model.tables["tagger"]) == nonzero(weights) != {}
