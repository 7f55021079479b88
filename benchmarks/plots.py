"""Line plots for the docs."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure


def draw_curves(
    path: Path, curves: Mapping[str, tuple[Sequence[float], Sequence[float]]], across: str, up: str
) -> None:
    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    for name, (xs, ys) in curves.items():
        axes.plot(xs, ys, marker=".", label=name)
    axes.set(xlabel=across, ylabel=up)
    axes.grid(alpha=0.3)
    axes.legend()
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "shardtag"}):
        figure.savefig(path, metadata={"Date": None} if path.suffix == ".svg" else None)
