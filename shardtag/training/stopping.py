"""When a stage has trained enough."""

import math
import time
from dataclasses import dataclass

from shardtag.training.checkpoint import Epoch

DEV_PATIENCE = 5
ERROR_PATIENCE = 3
LEAST_FALL = 0.01  # of the examples, over ERROR_PATIENCE epochs
LEAST_LOSS_FALL = 0.025  # of the first epoch's loss, likewise


@dataclass(frozen=True)
class Limits:
    epochs: int | None = None
    max_epochs: int = 150
    deadline: float = math.inf  # on the monotonic clock


def reason_to_stop(epochs: list[Epoch], limits: Limits, best_epoch: int, examples: int, by_loss: bool) -> str | None:
    """The rule that ends the stage after these epochs, if one does. Without dev data `best_epoch` is 0.

    `by_loss` is for cost-augmented search, whose errors go on falling long after the model has stopped improving.
    """
    if len(epochs) == limits.epochs:
        return f"--epochs {limits.epochs} is reached"
    if epochs and time.monotonic() + epochs[-1]["seconds"] > limits.deadline:
        return "another epoch would pass --max-time"
    if limits.epochs is not None:
        return None
    errors = [epoch["errors"] for epoch in epochs]
    if errors and not errors[-1]:
        return "no training errors are left"
    if best_epoch:
        if len(epochs) - best_epoch >= DEV_PATIENCE:
            return f"the dev score has not improved for {DEV_PATIENCE} epochs"
    elif by_loss and len(epochs) > ERROR_PATIENCE:
        if epochs[-1 - ERROR_PATIENCE]["loss"] - epochs[-1]["loss"] < LEAST_LOSS_FALL * epochs[0]["loss"]:
            return "the training loss has stopped falling"
    elif len(errors) > ERROR_PATIENCE:
        fall = min(errors[:-ERROR_PATIENCE]) - min(errors[-ERROR_PATIENCE:])
        # Long sentences can all stay wrong for a while as the model improves, which the loss shows.
        learning = errors[-1] > examples / 2 and epochs[-1]["loss"] < 0.9 * epochs[-1 - ERROR_PATIENCE]["loss"]
        if fall < LEAST_FALL * examples and not learning:
            return "the training errors have stopped falling"
    return f"--max-epochs {limits.max_epochs} is reached" if len(epochs) >= limits.max_epochs else None
