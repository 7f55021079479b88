"""What `crossval --json` wrote, as the values that fill templates/crossval.html."""

import json
from typing import Any

from shardtag.corpus.io.sources import Source
from shardtag.errors import ShardtagError, option
from shardtag.report.plots import plot_learning_curve

_MEASURES = ("precision", "recall", "f1", "support")
_ERROR_FIELDS = ("file", "line", "before", "text", "after", "gold", "predicted")


def crossval_section(source: Source) -> dict[str, Any]:
    text = "".join(block.text for block in source.blocks())
    try:
        return _section(json.loads(text))
    except (ValueError, KeyError, TypeError, AttributeError, ArithmeticError, RecursionError):
        raise ShardtagError(f"{source.name}: this is not what crossval prints with {option('json', True)}") from None


def _section(result: dict[str, Any]) -> dict[str, Any]:
    """Every number is converted here, so that a damaged file cannot fail within the template."""
    headline = result["headline"]
    section = {
        "task": result["task"],
        "headline": headline,
        "tokens": int(result["tokens"]),
        "scores": {
            name: (float(result[name]), float(interval["low"]), float(interval["high"]))
            for name, interval in result["interval"].items()
        },
        "folds": [float(fold[headline]) for fold in result["folds"]],
        "learnt": 1 - 1 / len(result["folds"]),
        "labels": sorted(
            (
                (label, {name: float(row[name]) for name in _MEASURES})
                for label, row in result.get("labels", {}).items()
            ),
            key=lambda item: -item[1]["support"],
        ),
        "errors": [{name: error[name] for name in _ERROR_FIELDS} for error in result["label_errors"]],
    }
    if "curve" in result:
        measured = [(int(point["tokens"]), float(point["score"])) for point in result["curve"]]
        scores = result["expected"]["all_data"], result["expected"]["twice_the_data"]
        expected = [(times * section["tokens"], float(s)) for times, s in enumerate(scores, 1) if s is not None]
        section |= {"curve": plot_learning_curve(measured, expected, str(headline)), "expected": expected}
    return section
