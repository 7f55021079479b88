"""One self-contained HTML page about a run."""

import base64
import io
import itertools
from collections.abc import Mapping, Sequence
from typing import Any

from shardtag.corpus.records import Record, read_records
from shardtag.corpus.sources import Source
from shardtag.errors import ShardtagError
from shardtag.evaluation.confusions import commonest_confusions, tag_scores
from shardtag.tasks.model import StoredModel
from shardtag.tasks.survey import read_whole

try:
    import jinja2
    import matplotlib
    from matplotlib.figure import Figure
    from matplotlib.ticker import MaxNLocator
except ImportError:
    raise ShardtagError("a report needs matplotlib and Jinja2: pip install matplotlib jinja2") from None

CONFUSIONS = 30
MOST_IN_LEGEND = 10
Epoch = dict[str, Any]


def page(name: str, model: StoredModel, history: Source | None, gold: Sequence[Source]) -> str:
    epochs = [epoch for block in history.blocks() for epoch in read_records(block, _epoch) if epoch] if history else []
    stages = [_stage(stage, list(group)) for stage, group in itertools.groupby(epochs, lambda epoch: epoch["stage"])]
    templates = jinja2.Environment(loader=jinja2.PackageLoader(__name__), autoescape=True, trim_blocks=True)
    content = {
        "name": name,
        "info": model.describe(),
        "stages": stages[::-1],
        **(_results(model, gold) if gold else {}),
    }
    return templates.get_template("report.html").render(content)


def _epoch(record: Record) -> Epoch | None:
    if record == {"tokens": []}:
        return None
    try:
        return {
            "stage": str(record["stage"]),
            **{name: float(record[name]) for name in ("epoch", "errors", "loss", "seconds")},
            "dev": _headlines(record["dev"] or {}),
            "shards": [{key: float(shard[key]) for key in ("errors", "cpu_seconds")} for shard in record["shards"]],
        }
    except (KeyError, TypeError, AttributeError, OverflowError) as error:
        raise ValueError(f"this is not a line that --history writes ({type(error).__name__}: {error})") from None


def _headlines(scores: dict[str, Any]) -> dict[str, float]:
    return {name: score for name, score in scores.items() if isinstance(score, float)}


def _results(model: StoredModel, sources: Sequence[Source]) -> dict[str, Any]:
    examples, _ = read_whole(model.task, sources)
    scores, (batch, gold) = model.task.scores(model.count(examples)), model.predictor.of_examples(examples)
    predicted = model.predictor.tokens(batch)
    labels = scores.get("labels") or tag_scores(gold, predicted)
    return {
        "files": [source.name for source in sources],
        "scores": _headlines(scores),
        "labels": sorted(labels.items(), key=lambda item: -item[1]["support"]),
        "confusions": commonest_confusions(gold, predicted, CONFUSIONS),
    }


def _stage(name: str, epochs: list[Epoch]) -> dict[str, Any]:
    shards = list(zip(*(epoch["shards"] for epoch in epochs), strict=False))
    measures = [measure for measure in epochs[0]["dev"] if not measure.startswith("oov")]
    plots = {
        "Dev scores, %": {measure: [epoch["dev"].get(measure) for epoch in epochs] for measure in measures},
        "Training loss": {"loss": [epoch["loss"] for epoch in epochs]},
        "Wrong training sentences": {"errors": [epoch["errors"] for epoch in epochs]},
        "Seconds an epoch": {"wall time": [epoch["seconds"] for epoch in epochs]},
    }
    for title, key in (("Each shard's wrong sentences", "errors"), ("Each shard's CPU seconds", "cpu_seconds")):
        plots[title] = {f"shard {number}": [each[key] for each in shard] for number, shard in enumerate(shards)}
    numbers = [epoch["epoch"] for epoch in epochs]
    return {
        "name": name,
        "plots": {title: _plot(numbers, curves) for title, curves in plots.items() if curves},
        "shards": [(shard[0]["errors"], shard[-1]["errors"], sum(e["cpu_seconds"] for e in shard)) for shard in shards],
    }


def _plot(epochs: list[float], curves: Mapping[str, list[float]]) -> str:
    """A picture as a data URI."""
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "shardtag", "text.parse_math": False}):
        figure, svg = Figure(figsize=(4.8, 3), layout="constrained"), io.BytesIO()
        axes = figure.subplots()
        for name, values in curves.items():
            axes.plot(epochs, values, marker=".", label=name)
        axes.set(xlabel="epoch")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        axes.grid(alpha=0.3)
        if 1 < len(curves) <= MOST_IN_LEGEND:
            axes.legend(fontsize="small")
        figure.savefig(svg, format="svg", metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()
