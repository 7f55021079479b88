"""The parsing experiment of Huang, Fayong and Guo at beam 8, with PA and shards besides.

python benchmarks/inexact_parsing.py PLOT.svg [FOLDER with train, dev and test files]
"""

import itertools
import sys
import tempfile
from pathlib import Path

from measure import DATA, SLIDES_LEARNER, history_of, print_table, scores, split
from plots import draw_curves

EPOCHS = 12
TRIALS = {
    "early": ("--update", "early"),
    "standard": ("--update", "standard"),
    "max-violation": (),
    "max-violation, PA": ("--learner", "pa"),
    "max-violation, PA, 10 shards": ("--learner", "pa", "--shards", 10),
}


def main(plot: Path, treebank: Path, scratch: Path) -> None:
    (train, dev, test), model = split(treebank), scratch / "model"
    common = ("parse", train, "--dev", dev, "-o", model, "--gold-tags", "--beam", 8, "--epochs", EPOCHS, "--prune", 0)
    rows, curves = [], {}
    for name, flags in TRIALS.items():
        epochs = history_of(*common, *SLIDES_LEARNER, *flags)
        seconds = list(itertools.accumulate(sum(s["cpu_seconds"] for s in epoch["shards"]) for epoch in epochs))
        curves[name] = seconds, [epoch["dev"]["uas"] for epoch in epochs]
        share = sum(epoch["non_violations"] for epoch in epochs) / sum(epoch["updates"] for epoch in epochs)
        found = scores(model, test, "--gold-tags", "--no-punct")
        early = max(curves["early"][1])
        reached = next((f"{time:.0f} s" for time, uas in zip(*curves[name], strict=True) if uas >= early), "never")
        rows.append(
            [name, f"{found['uas']:.2f}", f"{found['las']:.2f}", f"{share:.1%}", f"{seconds[-1]:.0f} s", reached]
        )
    print_table(["Update", "Test UAS", "Test LAS", "Non-violations", f"{EPOCHS} epochs", "To early's best"], rows)
    draw_curves(plot, curves, "Training time, CPU seconds", "Dev UAS")


if __name__ == "__main__":
    if not sys.argv[1:]:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as folder:
        main(Path(sys.argv[1]), Path(sys.argv[2]) if sys.argv[2:] else DATA / "ud-en-ewt", Path(folder))
