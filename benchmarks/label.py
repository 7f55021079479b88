"""Sequence labelling against CRFsuite: accuracy, training time and tagging speed.

python benchmarks/label.py [FOLDER with train, test and perhaps dev files ...]
"""

import sys
import tempfile
from pathlib import Path

from crfsuite_label import sentences
from label_speed import CORPORA, tagging_speeds
from measure import DATA, median_run, peer, print_table, scores, shardtag, split

from shardtag.corpus.batch import TAG, Batch
from shardtag.corpus.scoring.scores import count_segments, label_scores
from shardtag.text.cells import Cells


def compare(corpus: Path, scratch: Path) -> list[str]:
    (train, dev, test), ours, theirs = split(corpus), scratch / "ours", scratch / "theirs"

    seconds = median_run(lambda: shardtag("train", "label", train, "-o", ours, "--epochs", 10, "--cores", 2)).seconds
    their_seconds = peer("crfsuite_label.py", "train", train, theirs, "pa", 10).seconds
    shardtag("train", "label", train, "-o", ours, *(["--dev", dev] if dev else []))
    our_scores = scores(ours, test)
    peer("crfsuite_label.py", "tag", theirs, test, scratch / "labelled")
    labelled = list(sentences(str(scratch / "labelled")))
    gold, predicted = ([[row[column] for row in rows] for rows in labelled] for column in (-2, -1))
    measure = "f1" if "f1" in our_scores else "accuracy"
    gold_batch, their_batch = (Batch(None, {TAG: Cells.of_columns(tags)}) for tags in (gold, predicted))
    counts = count_segments(gold_batch, their_batch, measure == "f1")
    their_scores = label_scores(counts, measure == "f1")

    speed, their_speed = tagging_speeds(corpus, ours, theirs, scratch)
    return [
        f"{corpus.name}, {measure.replace('f1', 'F1')}",
        f"{our_scores[measure]:.2f} / {their_scores[measure]:.2f}",
        f"{seconds:.2f} s / {their_seconds:.1f} s",
        f"{their_seconds / seconds:.1f}x",
        f"{speed:,.0f} / {their_speed:,.0f}",
        f"{speed / their_speed:.1f}x",
    ]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        corpora = list(map(Path, sys.argv[1:])) or [DATA / name for name in CORPORA]
        header = ["Corpus", "Score", "10 epochs", "Ratio", "Tagging, tokens/s", "Ratio"]
        print_table(header, [compare(corpus, Path(folder)) for corpus in corpora])
