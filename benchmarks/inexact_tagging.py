"""The tagging experiment of Huang, Fayong and Guo: update rules and beam widths, against exact trigram search.

python benchmarks/inexact_tagging.py [FOLDER with train, dev and test files [FLAG ...]]
"""

import sys
import tempfile
from pathlib import Path

from measure import DATA, SLIDES_LEARNER, history_of, print_table, scores, split


def trial(corpus: Path, scratch: Path, *flags: object) -> list[str]:
    (train, dev, test), model = split(corpus), scratch / "model"
    epochs = history_of("label", train, "--dev", dev, "-o", model, "--order", 2, *SLIDES_LEARNER, *flags)
    best = max(epochs, key=lambda epoch: epoch["dev"].get("f1", epoch["dev"]["accuracy"]))
    needed = epochs[: best["epoch"]]
    seconds = sum(epoch["shards"][0]["cpu_seconds"] for epoch in needed)
    share = sum(epoch["non_violations"] for epoch in needed) / sum(epoch["updates"] for epoch in needed)
    accuracy = (best["dev"]["accuracy"], scores(model, test)["accuracy"])
    return [*(f"{value:.2f}" for value in accuracy), str(best["epoch"]), f"{seconds:.1f} s", f"{share:.1%}"]


def main(corpus: Path, scratch: Path, flags: list[str]) -> None:
    rows = [["exact", "", *trial(corpus, scratch, *flags)]]
    for width in ("1", "2", "4", "8"):
        for update in ("standard", "early", "max-violation"):
            rows.append([width, update, *trial(corpus, scratch, *flags, "--beam", width, "--update", update)])
    print_table(["Beam", "Update", "Dev", "Test", "Best epoch", "Time to it", "Non-violations"], rows)


if __name__ == "__main__":
    path, *words = sys.argv[1:] or [str(DATA / "ud-en-ewt"), "--column", "xpos"]
    with tempfile.TemporaryDirectory() as folder:
        main(Path(path), Path(folder), words)
