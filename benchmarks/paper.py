"""The distributed PA paper redone: its Table 2 and Figures 1 to 3, and a skewed split.

python benchmarks/paper.py FOLDER_FOR_FIGURES [--corpus FOLDER with train and test files] [--task TASK] [--epochs N]
"""

import argparse
import itertools
import json
import statistics
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from measure import DATA, print_table, read_history, scores, sentences_in, shardtag, split
from plots import draw_curves

SEEDS = (0, 1, 2)
PIECES = (2, 5, 10, 20, 50)
MIXES = {"uniform": (), "error": ("--mixing", "error"), "ours": ("--mixing", "momentum", "--average")}
ALGORITHM_1 = ("--shards", 1, "--trigger", "margin")
SKEW = (0, 0.6, 0.8, 0.9, 0.95, 1)  # where the corpus is cut, in its own order
Epochs = list[dict[str, Any]]


class Result(NamedTuple):
    scores: dict[str, float]
    seconds: float
    epochs: Epochs


def papers_seconds(epochs: Epochs) -> list[float]:
    """The slowest shard's CPU time, summed up to each epoch."""
    return list(itertools.accumulate(max(shard["cpu_seconds"] for shard in epoch["shards"]) for epoch in epochs))


@dataclass
class Experiment:
    task: str
    train: Path
    test: Path
    epochs: int
    scratch: Path

    def run(self, *flags: object) -> Result:
        model, history = self.scratch / "model", self.scratch / "history"
        fixed = ("-o", model, "--preset", "paper", "--epochs", self.epochs, "--history", history)
        seconds = shardtag("train", self.task, *flags, *fixed).seconds
        found = {name: value for name, value in scores(model, self.test).items() if isinstance(value, float)}
        return Result(found, seconds, read_history(history))

    def table(self, methods: dict[str, tuple[object, ...]]) -> dict[str, Epochs]:
        """Print each method's scores after the last epoch, and return the epochs of its first seed."""
        results = {name: [self.run(*flags, "--seed", seed) for seed in SEEDS] for name, flags in methods.items()}
        measures = list(next(iter(results.values()))[0].scores)
        rows = [
            [
                name,
                *(spread([run.scores[measure] for run in runs]) for measure in measures),
                f"{statistics.mean(run.seconds for run in runs):.1f} s",
                f"{statistics.mean(papers_seconds(run.epochs)[-1] for run in runs):.1f} s",
            ]
            for name, runs in results.items()
        ]
        print_table(["Method", *(f"`{name}`" for name in measures), "Wall time", "The paper's measure"], rows)
        return {name: runs[0].epochs for name, runs in results.items()}

    def skewed_files(self) -> list[Path]:
        sentences, paths = sentences_in(self.train), []
        for start, end in itertools.pairwise(round(share * len(sentences)) for share in SKEW):
            paths.append(self.scratch / f"from{start}{self.train.suffix}")
            paths[-1].write_text("".join(sentences[start:end]), "utf-8")
        return paths


def spread(values: list[float]) -> str:
    return f"{statistics.mean(values):.2f} ± {statistics.stdev(values):.2f}"


def main(experiment: Experiment, figures: Path) -> None:
    train = experiment.train
    methods = {"Algorithm 1": (train, *ALGORITHM_1), "Algorithm 1, averaged": (train, *ALGORITHM_1, "--average")}
    methods |= {f"{n} pieces, {mix}": (train, "--shards", n, *flags) for n in PIECES for mix, flags in MIXES.items()}
    histories = experiment.table(dict(methods))
    skewed = (*experiment.skewed_files(), "--shard-by", "file")
    experiment.table({f"5 skewed pieces, {mix}": (*skewed, *flags) for mix, flags in MIXES.items()})

    def by_epoch(names: list[str], value: Callable[[int], float]) -> dict[str, tuple[list[float], list[float]]]:
        return {n: ([e["epoch"] for e in histories[n]], [value(e["errors"]) for e in histories[n]]) for n in names}

    names = [f"{n} pieces, {mix}" for n in (2, 5) for mix in ("uniform", "error")]
    draw_curves(figures / "paper-1.svg", by_epoch(names, float), "Epoch", "Wrong training sentences")
    examples = json.loads(shardtag("info", experiment.scratch / "model", "--json").output)["examples"]
    names = ["Algorithm 1", *(f"{n} pieces, uniform" for n in (2, 10, 50)), "10 pieces, ours", "50 pieces, ours"]
    right = by_epoch(names, lambda errors: 100 - 100 * errors / examples)
    draw_curves(figures / "paper-2.svg", right, "Epoch", "Right training sentences, %")

    # Run apart, since scoring each epoch would count in the wall time. Nothing is chosen by these scores.
    curves = {}
    for name in names:
        epochs = experiment.run(*methods[name], "--dev", experiment.test).epochs
        measure = next(each for each in ("joint_f1", "seg_f1", "las", "f1", "accuracy") if each in epochs[0]["dev"])
        curves[name] = papers_seconds(epochs), [epoch["dev"][measure] for epoch in epochs]
    draw_curves(figures / "paper-3.svg", curves, "Seconds by the paper's measure (a projection)", f"Test {measure}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("figures", type=Path)
    parser.add_argument("--corpus", type=Path, default=DATA / "pku199801")
    parser.add_argument("--task", choices=("segtag", "seg", "label"), default="segtag")
    parser.add_argument("--epochs", type=int, default=10)
    arguments = parser.parse_args()
    arguments.figures.mkdir(parents=True, exist_ok=True)
    train_file, _, test_file = split(arguments.corpus)
    with tempfile.TemporaryDirectory() as folder:
        main(Experiment(arguments.task, train_file, test_file, arguments.epochs, Path(folder)), arguments.figures)
