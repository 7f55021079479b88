"""How well the probabilities of tokens match how often they are right: calibrated on dev, and measured on test.

python benchmarks/calibration.py
"""

import numpy as np
from measure import DATA, print_table, split
from numpy.typing import NDArray

import shardtag
from shardtag.corpus.sources import source_at
from shardtag.storage.files import Files
from shardtag.tasks.calibration import mark_tokens
from shardtag.tasks.examples import read_examples

CASES = (("segtag", "pku199801"), ("label", "conll2002-es"), ("label", "ud-en-ewt"), ("parse", "ud-hu-szeged"))
BINS = 10


def calibration_error(chances: NDArray[np.float64], right: NDArray[np.bool_]) -> float:
    """The mean gap between probability and accuracy, over tokens in bins of like probability."""
    bins = np.minimum(chances * BINS, BINS - 1).astype(int)
    return float(np.abs(np.bincount(bins, chances - right)).sum() / len(right))


def measured(task: str, corpus: str) -> list[str]:
    train, dev, test = split(DATA / corpus)
    stored = shardtag.train(task, train, dev=dev)._stored
    right, chances_at = mark_tokens(stored, read_examples(stored.task, [source_at(Files(), str(test))])[0])
    fitted = stored.pipeline.calibration
    chances, usual = (c.ceiling * chances_at(c.temperature) for c in (fitted, stored.task.usual_calibration))
    shares = right.mean(), chances.mean(), calibration_error(chances, right), calibration_error(usual, right)
    return [f"`{task}`, {corpus}", f"{fitted.temperature:.2f}, {fitted.ceiling}", *(f"{100 * s:.2f}" for s in shares)]


if __name__ == "__main__":
    header = ["Model", "Temperature, ceiling", "Right", "Mean probability", "Calibration error", "Without `--dev`"]
    print_table(header, [measured(*case) for case in CASES])
