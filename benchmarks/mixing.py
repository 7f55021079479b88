"""What shards cost in accuracy and in epochs, against the serial learner. Nothing here is timed.

python benchmarks/mixing.py [segtag] [label] [parse]
"""

import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from statistics import mean
from typing import NamedTuple

from measure import DATA, history_of, print_table, scores, sentences_in, split

SEEDS = (0, 1, 2)
NEAR = 0.05


class Case(NamedTuple):
    corpus: str
    measure: str
    serial_epochs: int
    most_epochs: dict[int, int | None]  # by the number of shards; None for 1.5 times the serial learner's


CASES = {
    "segtag": Case("pku199801", "joint_f1", 14, {10: 10, 50: 15}),
    "label": Case("conll2000", "f1", 30, {10: None}),
    "parse": Case("ud-en-ewt", "las", 18, {10: None}),
}


def with_dev(corpus: Path, scratch: Path) -> tuple[Path, Path, Path]:
    """The corpus's files. Without dev data, the last fifth of every 2,000 training sentences stands in."""
    train, dev, test = split(corpus)
    if dev is None:
        sentences, train, dev = sentences_in(train), scratch / "train", scratch / "dev"
        for path, held_out in ((train, False), (dev, True)):
            path.write_text("".join(s for i, s in enumerate(sentences) if (i % 2000 >= 1600) == held_out), "utf-8")
    return train, dev, test


def compare(task: str, scratch: Path) -> list[list[str]]:
    case = CASES[task]
    train, dev, test = with_dev(DATA / case.corpus, scratch)

    def run(shards: int, epochs: int, seed: int) -> tuple[float, float, float]:
        """The best dev score, the test score of that epoch, and the first epoch near it."""
        model = scratch / f"model{seed}"
        flags = ("--shards", shards, "--epochs", epochs, "--seed", seed, "--batch", 1)
        history = history_of(task, train, "--dev", dev, "-o", model, *flags)
        curve = [epoch["dev"][case.measure] for epoch in history if epoch["dev"]]
        near = next(number for number, score in enumerate(curve, 1) if score >= max(curve) - NEAR)
        return max(curve), scores(model, test)[case.measure], near

    def over_seeds(shards: int, epochs: int) -> list[float]:
        with ThreadPoolExecutor(len(SEEDS)) as pool:
            return list(map(mean, zip(*pool.map(partial(run, shards, epochs), SEEDS), strict=True)))

    serial = over_seeds(1, case.serial_epochs)
    rows = [[f"{case.corpus}, `{case.measure}`", "1", str(case.serial_epochs), f"{serial[2]:.1f}"]]
    rows[0] += [f"{score:.2f}" for score in serial[:2]]
    for shards, most in case.most_epochs.items():
        found = over_seeds(shards, epochs := most or int(1.5 * serial[2]))
        gaps = [f"{ours:.2f} ({ours - theirs:+.2f})" for ours, theirs in zip(found[:2], serial[:2], strict=True)]
        rows.append(["", str(shards), str(epochs), f"{found[2]:.1f}", *gaps])
    return rows


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        table = [row for name in sys.argv[1:] or CASES for row in compare(name, Path(folder))]
    print_table(["Corpus", "Shards", "Epochs run", "Epochs needed", "Dev", "Test"], table)
