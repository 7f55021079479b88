import threading

import numpy as np
import pytest
from helpers import dict_of, entity_sentences, table_of, tree_sentences
from problems import RICHER, Problem, all_labels, changed, nonzero

import shardtag
from shardtag.corpus.stats import CorpusStats
from shardtag.decoding.search import Rival
from shardtag.features.weights.store import Store
from shardtag.jobs.core.pool import Pool, cores_of
from shardtag.jobs.core.sharding import default_batch
from shardtag.jobs.runners.base import available_cores
from shardtag.learning.learner import Learner
from shardtag.text.cells import Cells


@pytest.mark.parametrize("learner", ["pa", "perceptron"])
@pytest.mark.parametrize("trigger", ["mistake", "margin", "cost"])
@pytest.mark.parametrize(("seed", "model"), list(enumerate([{}] * 2 + [RICHER["both"]])))
def test_minibatches_on_several_threads_equal_the_twins(seed, model, trigger, learner):
    problem = Problem(seed, sentences=23, **model)
    start, gold = problem.random_weights(density=1), problem.random_gold()
    options = {"trigger": trigger, "learner": learner}
    compiled, changes = problem.learn(start, problem.texts, gold, **options, batch=5, threads=3)
    weights = dict(start)
    errors, total = problem.twin.learn(weights, zip(problem.sentences, gold, strict=True), **options, batch=5)
    assert changed(start, changes) == nonzero(weights)
    assert nonzero(weights) != changed(start, problem.learn(start, problem.texts, gold, **options)[1])
    assert (compiled.errors, compiled.non_violations > 0) == (errors, trigger == "margin")
    means = dict_of(changes, "mean_change")
    assert all(abs(start.get(e, 0) + means.get(e, 0) - total[e] / 23) <= 0.501 for e in total)


@pytest.mark.parametrize("model", [{}, RICHER["order 2"], {"search": "beam", "beam": 2}], ids=str)
def test_a_long_pass_is_the_same_on_any_number_of_threads(model):
    """It lasts long enough for every thread to search, and so to need the others' changes to the transitions."""
    problem = Problem(0, all_labels("xy", "p"), sentences=0, **model)
    texts = ["".join(problem.rng.choices("abcdef", k=60)) for _ in range(1500)]
    words = [[problem.tagger.labels.names.index(name) for name in word] for word in (["S-p"], ["B-x", "E-x"], ["S-y"])]
    gold = [[label for _ in range(15) for word in problem.rng.sample(words, 3) for label in word] for _ in texts]
    alone, *together = (problem.learn({}, texts, gold, batch=7, threads=threads)[1] for threads in (1, 2, 5))
    for changes in together:
        assert all(dict_of(changes, name) == dict_of(alone, name) != {} for name in ("change", "mean_change"))


@pytest.mark.parametrize("broken", [0, 1])
def test_a_failure_in_any_thread_ends_the_pass_with_its_error(broken):
    problem = Problem(0, all_labels("x"), sentences=0)
    tagger, texts = problem.tagger, ["abc" * 100] * 3000
    store = Store(table_of({}), tagger.size)
    labels = [tagger.labels.names.index("M-x" if thread == broken else "S-x") for thread in range(2)]
    golds = [np.full(300 * len(texts), label, np.uint16) for label in labels]
    searches = [tagger.search(tagger.chain(store), tagger.features(Cells.of_text(texts)), gold) for gold in golds]
    learner = Learner(store, Rival.BEST, False, 1.0, batch=64)
    with Pool(1) as pool, pytest.raises(ValueError, match="not well formed"):
        for _ in range(1000):  # until the second thread gets an example
            learner.learn(searches, np.arange(len(texts), dtype=np.uint64), pool)


@pytest.mark.parametrize(("task", "sentences"), [("parse", tree_sentences), ("label", entity_sentences)])
def test_the_batch_changes_a_model_and_the_cores_do_not(task, sentences):
    def trained(**options):
        return shardtag.train(task, sentences(200), epochs=3, **options)._stored

    batched = trained(batch=8, cores=1)
    assert trained(batch=8, cores=12).pack() == batched.pack()
    assert trained(batch=1, cores=1).fingerprint() != batched.fingerprint()


def test_the_default_batch_follows_the_corpus_and_the_paper_has_none():
    def batch(examples, tokens, shards=2):
        return default_batch(400, CorpusStats(examples=examples, tokens=tokens), shards)

    assert [batch(10_000, 200_000), batch(10_000, 1_000_000), batch(10_000, 10**8)] == [20, 4, 1]
    assert [batch(1280, 12_800), batch(1280, 12_800, shards=10), batch(8, 80)] == [10, 2, 1]
    trees = tree_sentences(400)
    assert shardtag.train("parse", trees, epochs=1).info()["options"]["batch"] == 3
    assert "batch" not in shardtag.train("parse", trees, epochs=1, preset="paper").info()["options"]


@pytest.mark.parametrize("batch", [0, 513])
def test_a_batch_out_of_range_is_refused(batch):
    with pytest.raises(shardtag.ShardtagError, match="`batch` must be from 1 to 512"):
        shardtag.train("label", entity_sentences(5), batch=batch)


@pytest.mark.parametrize(
    ("shards", "cores", "expected"), [(1, 4, [4]), (2, 5, [2, 3]), (3, 2, [1, 1, 2]), (4, 2, [1, 1, 1, 1])]
)
def test_no_core_is_left_idle(shards, cores, expected):
    assert [cores_of(shard, shards, cores) for shard in range(shards)] == expected


@pytest.mark.parametrize(("quota", "expected"), [("50000 100000\n", 1), ("250000 100000\n", 3), ("max 100000\n", 8)])
def test_a_containers_quota_limits_the_default_cores(quota, expected, tmp_path, monkeypatch):
    (tmp_path / "cpu.max").write_text(quota)
    monkeypatch.setattr("shardtag.jobs.runners.base.CPU_QUOTA", tmp_path / "cpu.max")
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(8), raising=False)
    assert available_cores() == expected


def test_closing_a_pool_stops_the_searches_of_a_pool_within_it():
    problem, started = Problem(0, sentences=50), threading.Event()

    def search_on_and_on():
        started.set()
        for _ in range(100_000):
            problem.decode({})

    def shard():
        with Pool(1) as parts:
            parts.submit(search_on_and_on).result()

    with Pool(1) as shards:
        mapping = shards.submit(shard)
        started.wait()
    assert type(mapping.exception()).__name__ == "Stopped"
