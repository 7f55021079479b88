"""Making a model's probabilities mean what they say, on dev data."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from shardtag.corpus.cells import Cells
from shardtag.tasks.predictor import Calibration, Chances, Predictor

MOST_TOKENS = 15_000
STEPS = 4  # of the temperature, to a doubling: so coarse that the last bits of a machine's exp() do not show


def calibrated(predictor: Predictor, dev: Cells) -> Calibration:
    """The temperature and the ceiling with the least log loss on whether each predicted token is right."""
    right, chances_at = judged(predictor, dev.where(np.arange(dev.sentences) % -(-dev.tokens // MOST_TOKENS) == 0))

    @cache
    def trial(step: int) -> tuple[float, Calibration]:
        chances = chances_at(temperature := round(2 ** (step / STEPS), 4))
        # One made-up error and one success keep a small dev set from promising certainty.
        ceiling = min(round(float((right.sum() + 1) / (chances.sum() + 2)), 3), 1.0)
        return log_loss(ceiling * chances, right), Calibration(temperature, ceiling)

    best = round(STEPS * np.log2(predictor.calibration.temperature))
    for stride in (2 * STEPS, STEPS, 2, 1):
        while True:
            near = [step for step in (best, best - stride, best + stride) if abs(step) <= 10 * STEPS]
            if (better := min(near, key=lambda step: round(trial(step)[0], 6))) == best:
                break
            best = better
    return trial(best)[1]


def judged(predictor: Predictor, examples: Cells) -> tuple[NDArray[np.bool_], Chances]:
    """Whether each predicted token is right, and how likely the model finds it."""
    batch, gold = predictor.of_examples(examples)
    sentences, chances_at = predictor.weigh(batch)
    pairs = zip(sentences, map(set, gold), strict=True)
    return np.array([token in answers for tokens, answers in pairs for token in tokens]), chances_at


def log_loss(chances: NDArray[np.float64], right: NDArray[np.bool_]) -> float:
    return float(-np.log(np.where(right, chances, 1 - chances).clip(1e-6, 1)).mean())
