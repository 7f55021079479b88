"""Cross-validation, for Python programs and for the command."""

from typing import Any

from shardtag.errors import ShardtagError
from shardtag.inputs import Data, whole_number
from shardtag.training.crossval.validation import CrossValidation
from shardtag.training_builder import TrainingBuilder


def crossval(
    task: str, data: Data, *, folds: int = 5, curve: bool = False, label_errors: int = 100, **keywords: Any
) -> dict[str, Any]:
    """Return what `shardtag crossval --json` prints: the scores of each document by a model that has not learnt it.

    The result has the keys of `evaluate`, their 95% `interval`, each of the `folds`, and the likeliest `label_errors`.
    With `curve`, it has the learning curve and the scores `expected` of more data.
    The other keywords are those of `train` for reading, learning and running, and `init`.
    """
    folds, label_errors = whole_number("folds", folds, least=2), whole_number("label_errors", label_errors, least=0)
    builder = TrainingBuilder(task, **keywords)
    if not (sources := builder.corpus(data, "sentences")):
        raise ShardtagError("there is no data to learn from")
    with builder.training(sources) as training:
        return CrossValidation(training, folds, label_errors, builder.config).run(bool(curve))
