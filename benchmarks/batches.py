"""What the default `--batch` costs in accuracy, against a batch of 1, as the mean of three seeds. Nothing is timed.

python benchmarks/batches.py [TASK:CORPUS ...]
"""

import json
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import mean

from measure import DATA, history_of, print_table, scores, shardtag, split

SEEDS = (0, 1, 2)
CASES = ("segtag:pku199801", "seg:pku199801", "parse:ud-en-ewt", "ud:ud-fr-sequoia-2.5")
MEASURES = {"segtag": "joint_f1", "seg": "seg_f1", "parse": "las", "ud": "las"}


def trained(case: str, *flags: object) -> tuple[int, float, float, int]:
    """The batch, the best dev score, the test score, and the epoch of both."""
    task, corpus = case.split(":")
    (train, dev, test), measure = split(DATA / corpus), MEASURES[task]
    with tempfile.TemporaryDirectory() as folder:
        model = Path(folder, "model")
        epochs = history_of(task, train, "--dev", dev, "-o", model, "--cores", 1, *flags)
        info = json.loads(shardtag("info", model, "--json").output)
        best = max(epoch["dev"][measure] for epoch in epochs if epoch["dev"])
        return info["options"].get("batch", 1), best, scores(model, test)[measure], info["epochs"]


def row(case: str) -> list[object]:
    with ThreadPoolExecutor(2) as pool:
        runs = [pool.submit(trained, case, "--seed", seed, *flags) for flags in (["--batch", 1], []) for seed in SEEDS]
    halves = runs[: len(SEEDS)], runs[len(SEEDS) :]
    (_, *one), (batch, *default) = (map(mean, zip(*(run.result() for run in half), strict=True)) for half in halves)
    dev_and_test = (f"{ours:.2f} ({ours - theirs:+.2f})" for ours, theirs in zip(default[:2], one[:2], strict=True))
    return [case, batch, *dev_and_test, f"{default[2]:.1f} / {one[2]:.1f}"]


if __name__ == "__main__":
    print_table(["", "Batch", "Dev", "Test", "Best epoch / with 1"], list(map(row, sys.argv[1:] or CASES)))
