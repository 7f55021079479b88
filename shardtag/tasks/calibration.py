"""Making a model's probabilities mean what they say, on sentences that it has not learnt."""

import math
from functools import cache, partial

import numpy as np
from numpy.typing import NDArray

from shardtag.components.component import Marginals
from shardtag.components.label_set import Calibration
from shardtag.corpus.batch import Batch
from shardtag.corpus.documents import documents_of
from shardtag.features.arrays import Floats, Map
from shardtag.tasks.examples import in_batches, with_texts
from shardtag.tasks.model import StoredModel

MOST_ANSWERS = 15_000
BATCH_TOKENS = 1_000
STEPS = 4  # of the temperature, to a doubling: so coarse that the last bits of a machine's exp() do not show


def calibrate(model: StoredModel, dev: Batch, map: Map = map) -> Calibration | None:
    """Find the temperature and the ceiling with the least log loss on whether each prediction is right."""
    model.pipeline  # noqa: B018 (made once, before the threads ask for it)
    every = math.ceil(dev.words.tokens / model.task.steps[-1].tokens_per_answer / MOST_ANSWERS)
    batches = in_batches(dev.where((documents_of(dev) - 1) % every == 0), BATCH_TOKENS)
    corrects, marginals = zip(*map(partial(mark_tokens, model), batches), strict=True)
    right = np.concatenate(corrects)
    if not len(right):
        return None

    @cache
    def trial(step: int) -> tuple[float, Calibration]:
        temperature = round(2 ** (step / STEPS), 4)
        probabilities = np.concatenate(list(map(lambda probabilities_at: probabilities_at(temperature), marginals)))
        # One made-up error and one success keep a small dev set from promising certainty.
        ceiling = min(round(float((right.sum() + 1) / (probabilities.sum() + 2)), 3), 1.0)
        return log_loss(ceiling * probabilities, right), Calibration(temperature, ceiling)

    best = round(STEPS * np.log2(model.pipeline.calibration.temperature))
    for stride in (2 * STEPS, STEPS, 2, 1):
        while True:
            near = [step for step in (best, best - stride, best + stride) if abs(step) <= 10 * STEPS]
            better = min(near, key=lambda step: round(trial(step)[0], 6))
            if better == best:
                break
            best = better
    return trial(best)[1]


def mark_tokens(model: StoredModel, examples: Batch) -> tuple[NDArray[np.bool_], Marginals]:
    """Return whether each predicted token is right, and how likely the model finds it."""
    pipeline = model.pipeline
    gold = with_texts(model.task, examples)
    predicted, probabilities_at = pipeline.marginals(pipeline.known_words(gold))
    right, tokens = model.task.steps[-1].correct(predicted, pipeline.answer_key(predicted, gold))
    return right, lambda temperature: probabilities_at(temperature)[tokens]


def log_loss(probabilities: Floats, right: NDArray[np.bool_]) -> float:
    return float(-np.log(np.where(right, probabilities, 1 - probabilities).clip(1e-6, 1)).mean())
