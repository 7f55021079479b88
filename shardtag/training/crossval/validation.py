"""The CrossValidation: it trains the folds, and pools what their models make of the held-out examples."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from shardtag.corpus.scoring.scores import Counts, Scores
from shardtag.corpus.stats import CorpusStats
from shardtag.errors import ShardtagError
from shardtag.evaluation import label_errors
from shardtag.evaluation.bootstrap import intervals
from shardtag.evaluation.curve import SHARES, Point, extrapolated
from shardtag.evaluation.folds import Folds
from shardtag.evaluation.located import LocatedCorpus
from shardtag.jobs.core.pool import Pool, cores_of
from shardtag.jobs.runners.base import RunnerConfig, available_cores
from shardtag.jobs.runners.registry import make_runner
from shardtag.tasks.examples import check_stats
from shardtag.tasks.registry import training_task
from shardtag.tasks.task import Task
from shardtag.tasks.trade import trade_scores
from shardtag.training.crossval.fold import FoldTraining
from shardtag.training.progress import announce_readings, counted
from shardtag.training.training import Training

log = logging.getLogger("shardtag.crossval")  # not under those that the folds silence

MOST_PARTS = 200  # of a fold, that are scored on their own for the bootstrap
_FOLD_LOGGERS = ("shardtag.training", "shardtag.components")


class Trial(NamedTuple):
    """A fold, with a share of its training data."""

    fold: int
    share: float


class Outcome(NamedTuple):
    counts: list[Counts]  # of each part of the fold
    trade: Counts  # of the whole fold, at some thresholds
    comparison: label_errors.Comparison | None


class CrossValidation:
    """`training` has the sources and all that the folds share."""

    def __init__(self, training: Training, folds: int, most_errors: int, config: RunnerConfig) -> None:
        self._training = training
        self._most_errors = most_errors
        self._config = config
        reader = training_task(training.options, max_bad=training.max_bad)
        self._corpus = LocatedCorpus(reader, training.sources)
        _, stats = self._corpus.selection(np.ones(len(self._corpus), bool))
        check_stats(replace(stats, bad=self._corpus.bad), reader)
        announce_readings(stats)
        self._task = _task_for(training, stats)
        self._scorer = self._task.scorer({})
        self._folds = Folds.of(self._corpus, folds, training.options.seed)

    def run(self, curve: bool) -> Scores:
        self._announce()
        folds = range(self._folds.count)
        shares = [*(SHARES if curve else ()), 1.0]
        # The longest first, so that the cores end together.
        outcomes = self._outcomes([Trial(fold, share) for share in reversed(shares) for fold in folds])
        whole = [outcomes[Trial(fold, 1.0)] for fold in folds]
        counts = [part for outcome in whole for part in outcome.counts]
        tokens = int(self._folds.sizes.sum())
        trade = trade_scores(sum((outcome.trade for outcome in whole), Counts()))
        result = self._pooled(counts) | trade
        result |= {
            "task": self._task.options.task,
            "headline": self._scorer.headline,
            "documents": len(np.unique(self._folds.documents)),
            "tokens": tokens,
            "interval": intervals(self._scorer, counts),
            "folds": [self._pooled(outcome.counts) | trade_scores(outcome.trade) for outcome in whole],
        }
        if curve:
            result |= self._curve(shares, outcomes, tokens)
        return result | {"label_errors": self._label_errors(whole)}

    def _announce(self) -> None:
        folds = self._folds
        size = counted(len(np.unique(folds.documents)), "document" if folds.by_document else "sentence")
        log.info("%s: %s, %s", self._task.options.task, size, counted(folds.count, "fold"))
        if not folds.by_document:
            log.info("too few documents are marked, so the folds are made of runs of consecutive sentences")

    def _outcomes(self, trials: list[Trial]) -> dict[Trial, Outcome]:
        """Run the trials side by side on this machine's cores. On a cluster each has all of it, in turn."""
        cores = self._config.cores or available_cores()
        is_parallel = self._config.runner == RunnerConfig.runner

        def attempt(number: int, trial: Trial) -> Outcome | None:
            config = replace(self._config, cores=cores_of(number, len(trials), cores)) if is_parallel else self._config
            name = f"fold {trial.fold + 1}" + f", with {trial.share:.0%} of its data" * (trial.share < 1)
            outcome = self._outcome(trial, config)
            if outcome:
                log.info("%s: %s %.2f", name, self._scorer.headline, self._headline(outcome.counts))
            else:
                log.info("%s: too little to learn from, so the curve leaves that size out", name)
            return outcome

        with _quiet_folds(), Pool(cores) as pool:
            outcomes = list((pool.map if is_parallel else map)(attempt, range(len(trials)), trials))
        return {trial: outcome for trial, outcome in zip(trials, outcomes, strict=True) if outcome}

    def _outcome(self, trial: Trial, config: RunnerConfig) -> Outcome | None:
        examples, stats = self._corpus.selection(self._folds.learnt(*trial))
        try:
            _task_for(self._training, stats)
        except ShardtagError as error:
            if trial.share < 1:
                return None
            raise ShardtagError(f"without fold {trial.fold + 1}, too little is left: {error.message}") from None
        model = FoldTraining.of(self._training, examples, stats).run(make_runner(config))
        parts = map(self._corpus.scored, self._folds.parts(trial.fold, MOST_PARTS))
        counts = [model.scorer.compare(gold, model.predict_examples(gold)) for gold in parts]
        if trial.share < 1:
            return Outcome(counts, Counts(), None)
        numbers = np.flatnonzero(self._folds.held_out(trial.fold)).tolist()
        gold = self._corpus.scored(numbers)
        # This needs a prediction of its own: a score is of raw text, but label errors are among the gold tokens.
        comparison = label_errors.compared(model, gold, numbers) if self._most_errors else None
        return Outcome(counts, model.count_trade(gold), comparison)

    def _pooled(self, counts: list[Counts]) -> Scores:
        return self._scorer.scores(sum(counts, Counts()))

    def _headline(self, counts: list[Counts]) -> float:
        return float(self._pooled(counts)[self._scorer.headline])

    def _curve(self, shares: list[float], outcomes: dict[Trial, Outcome], tokens: int) -> Scores:
        folds = range(self._folds.count)
        learnable = (share for share in shares if all(Trial(fold, share) in outcomes for fold in folds))
        points = [self._point(share, outcomes) for share in learnable]
        expected = {"all_data": extrapolated(points, tokens), "twice_the_data": extrapolated(points, 2 * tokens)}
        return {"curve": [point._asdict() for point in points], "expected": expected}

    def _point(self, share: float, outcomes: dict[Trial, Outcome]) -> Point:
        folds = self._folds
        trials = [Trial(fold, share) for fold in range(folds.count)]
        learnt = [folds.learnt(*trial) for trial in trials]
        documents = np.mean([len(np.unique(folds.documents[chosen])) for chosen in learnt])
        tokens = np.mean([folds.sizes[chosen].sum() for chosen in learnt])
        counts = [part for trial in trials for part in outcomes[trial].counts]
        return Point(round(documents), round(tokens), self._headline(counts))

    def _label_errors(self, outcomes: list[Outcome]) -> list[dict[str, Any]]:
        comparisons = [outcome.comparison for outcome in outcomes if outcome.comparison]
        ranked = label_errors.ranked(comparisons, self._folds.documents.tolist())
        return [self._label_error(*each) for each in ranked[: self._most_errors]]

    def _label_error(self, score: float, disagreement: label_errors.Disagreement) -> dict[str, Any]:
        file, line = self._corpus.place(disagreement.example, disagreement.tokens.start)
        example = self._corpus.scored([disagreement.example])
        described = label_errors.described(disagreement, example, self._task.schema)
        return {"file": file, "line": line, **described, "score": score}


def _task_for(training: Training, stats: CorpusStats) -> Task:
    """Return the task with the labels of some data. It fails if no model can learn from that."""
    options, earlier = training.options, training.init.labels if training.init else None
    return training_task(options, training_task(options).collect_labels(stats, earlier))


@contextmanager
def _quiet_folds() -> Iterator[None]:
    """Silence the folds' epochs, and their warnings, which the whole corpus has given already."""
    levels = {logger: logger.level for logger in map(logging.getLogger, _FOLD_LOGGERS)}
    for logger in levels:
        logger.setLevel(logging.ERROR)
    try:
        yield
    finally:
        for logger, level in levels.items():
            logger.setLevel(level)
