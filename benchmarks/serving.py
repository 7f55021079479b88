"""Serving a `segtag` model from Python: latency on short texts, and the memory of forked workers. Linux only.

python benchmarks/serving.py [FOLDER with train.txt and test.txt]
"""

import multiprocessing
import sys
import tempfile
import time
from collections.abc import Callable
from multiprocessing.synchronize import Barrier
from pathlib import Path

import numpy as np
import psutil
import pycrfsuite
from crfsuite_segtag import features
from measure import DATA, peer, print_table, words_and_tags
from measure import shardtag as command

import shardtag

WORKERS = 8
LENGTH = 20


def latencies(predict: Callable[[str], object], texts: list[str]) -> list[float]:
    """The median and the 99th percentile, in microseconds. No text comes twice."""
    times = []
    for text in texts:
        started = time.perf_counter()
        predict(text)
        times.append(1e6 * (time.perf_counter() - started))
    return list(np.percentile(times, [50, 99]))


def megabytes(predict: Callable[[str], object], texts: list[str]) -> list[float]:
    """The proportional set size of this process alone, and with its workers once they have all served."""

    def serve(barrier: Barrier) -> None:
        latencies(predict, texts)
        barrier.wait()
        barrier.wait()

    context, parent = multiprocessing.get_context("fork"), psutil.Process()
    alone, barrier = parent.memory_full_info().pss, context.Barrier(WORKERS + 1)
    for _ in range(WORKERS):
        context.Process(target=serve, args=[barrier]).start()
    barrier.wait()
    together = sum(process.memory_full_info().pss for process in [parent, *parent.children()])
    barrier.wait()
    return [alone / 1e6, together / 1e6]


def main(corpus: Path, scratch: Path) -> None:
    command("train", "segtag", corpus / "train.txt", "-o", scratch / "ours")
    # A model of the same labels. A smaller one is no slower.
    peer("crfsuite_segtag.py", "train", corpus / "train.txt", scratch / "theirs", 1)
    text = "".join(map("".join, words_and_tags(corpus / "test.txt").column(0)))
    texts = [text[at : at + LENGTH] for at in range(0, len(text) - LENGTH, LENGTH)]
    model, crf = shardtag.load(scratch / "ours"), pycrfsuite.Tagger()
    ours, memory = latencies(model.predict, texts), megabytes(model.predict, texts)
    crf.open(str(scratch / "theirs"))
    theirs = latencies(lambda text: crf.tag(features(text)), texts)
    names = ("Median latency", "99th percentile")
    rows = [
        [name, f"{a:.0f} µs", f"{b:.0f} µs", f"{b / a:.1f}x"] for name, a, b in zip(names, ours, theirs, strict=True)
    ]
    rows.append(["Memory, one process", f"{memory[0]:.0f} MB", "", ""])
    rows.append([f"Memory, with {WORKERS} forked workers", f"{memory[1]:.0f} MB", "", ""])
    print_table(["", "shardtag", "CRFsuite", "Ratio"], rows)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(sys.argv[1]) if sys.argv[1:] else DATA / "pku199801", Path(folder))
