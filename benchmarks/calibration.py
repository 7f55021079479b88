"""How well the probabilities of tokens match how often they are right, on test data, or with `dev`, on dev data.

python benchmarks/calibration.py [dev]
"""

import sys
import tempfile
import time
from pathlib import Path
from unittest import mock

import numpy as np
from annotated_documents import CORPORA, annotated_and_further, documents_in, write_documents
from measure import DATA, print_table, split
from numpy.typing import NDArray

import shardtag
from shardtag.corpus.batch import Batch
from shardtag.corpus.io.sources import source_at
from shardtag.storage.files import Files
from shardtag.tasks.calibration import mark_tokens
from shardtag.tasks.examples import read_examples
from shardtag.training.pilot import Pilot, PilotFit

CASES = (
    ("seg", "pku199801"),
    ("segtag", "pku199801"),
    ("label", "conll2002-es"),
    ("label", "ud-en-ewt"),
    ("ner", "conll2002-es"),
    ("parse", "ud-hu-szeged"),
    ("parse", "ud-vi-vtb"),
    ("ud", "ud-fr-sequoia-2.5"),
)
BINS = 10


def calibration_error(chances: NDArray[np.float64], right: NDArray[np.bool_]) -> float:
    """The mean gap between probability and accuracy, over tokens in bins of like probability."""
    bins = np.minimum(chances * BINS, BINS - 1).astype(int)
    return float(np.abs(np.bincount(bins, chances - right)).sum() / len(right))


def error_of(model: shardtag.Model, test: Path) -> float:
    stored = model._stored
    right, chances_at = mark_tokens(stored, read_examples(stored.task, [source_at(Files(), str(test))])[0])
    fitted = stored.pipeline.calibration
    return 100 * calibration_error(fitted.ceiling * chances_at(fitted.temperature), right)


def without_dev(task: str, train: Path) -> tuple[shardtag.Model, float]:
    """The model, and the time of its pilot as a share of the rest of the training's."""
    pilot_seconds = []
    fit = Pilot.fit

    def timed(pilot: Pilot, sample: Batch) -> PilotFit | None:
        started = time.perf_counter()
        fitted = fit(pilot, sample)
        pilot_seconds.append(time.perf_counter() - started)
        return fitted

    with mock.patch.object(Pilot, "fit", timed):
        started = time.perf_counter()
        model = shardtag.train(task, train)
    return model, sum(pilot_seconds) / (time.perf_counter() - started - sum(pilot_seconds))


def measured(task: str, corpus: str) -> list[str]:
    train, dev, test = split(DATA / corpus)
    alone, share = without_dev(task, train)
    if "dev" in sys.argv and dev:
        return [f"`{task}`, {corpus}", "", f"{error_of(alone, dev):.2f}", f"{share:.0%}"]
    errors = (error_of(model, test) for model in (shardtag.train(task, train, dev=dev), alone))
    return [f"`{task}`, {corpus}", *(f"{error:.2f}" for error in errors), f"{share:.0%}"]


def of_few_documents(corpus: str) -> list[str]:
    """Those who have 200 annotated documents have no dev data."""
    _, dev, test = split(DATA / corpus)
    with tempfile.TemporaryDirectory() as folder:
        model, share = without_dev("ner", write_documents(annotated_and_further(corpus)[0], Path(folder, "few.jsonl")))
        scored = documents_in(dev if "dev" in sys.argv and dev else test)
        error = error_of(model, write_documents(scored, Path(folder, "scored.jsonl")))
    return [f"`ner`, 200 documents of {corpus}", "", f"{error:.2f}", f"{share:.0%}"]


if __name__ == "__main__":
    header = ["Model", "Error with `--dev`", "Without", "Time that it adds"]
    print_table(header, [*(measured(*case) for case in CASES), *map(of_few_documents, CORPORA)])
