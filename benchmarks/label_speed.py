"""The speed of `label` against CRFsuite's, by the CPU time of each whole command on one core.

python benchmarks/label_speed.py MODELS [FOLDER with train and test files ...]

MODELS is a folder in which each corpus has NAME.model and NAME.crfsuite. Those that are missing are trained.
The text is copies of the test file. We keep the sums of words between sentences, so in each copy, every word that
the training file lacks is spelt anew. New words then keep coming as often as they do in the test file.
"""

import math
import random
import string
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from crfsuite_label import sentences
from measure import DATA, LEAST_SECONDS, Run, our_tagger, peer, print_table, shardtag, split

CORPORA = ("conll2000", "conll2002-es", "ud-en-ewt", "ud-hu-szeged")


def write_copies(corpus: Path, copies: int, path: Path) -> None:
    train, _, test = split(corpus)
    known = {row[0] for rows in sentences(str(train)) for row in rows}
    column = int(test.suffix == ".conllu")
    parts = [""]  # of the test file, cut in the middle of each new word
    for line in (test.read_text("utf-8").rstrip() + "\n\n").splitlines(keepends=True):
        cells = line.split("\t") if column else line.split()
        if len(cells) > column and cells[column] not in known and (cells[0].isdigit() or not column):
            middle = column * (len(cells[0]) + 1) + (len(cells[column]) + 1) // 2
            parts[-1] += line[:middle]
            parts.append(line[middle:])
        else:
            parts[-1] += line
    rng = random.Random(0)
    with path.open("w", encoding="utf-8") as out:
        out.writelines("".join(rng.choices(string.ascii_lowercase, k=4)).join(parts) for _ in range(copies))


def tokens_per_second(tag: Callable[[Path, Path], Run], corpus: Path, tokens: int, scratch: Path) -> float:
    """Start with about so many tokens, and take more until they need LEAST_SECONDS."""
    *_, test = split(corpus)
    size, text = sum(map(len, sentences(str(test)))), scratch / f"copies{test.suffix}"
    copies = math.ceil(tokens / size)
    while True:
        write_copies(corpus, copies, text)
        if (seconds := tag(text, scratch / "tagged").cpu_seconds) >= LEAST_SECONDS:
            return copies * size / seconds
        copies = math.ceil(copies * 1.2 * LEAST_SECONDS / seconds)


def tagging_speeds(corpus: Path, ours: Path, theirs: Path, scratch: Path) -> tuple[float, float]:
    def their_tagger(source: Path, out: Path) -> Run:
        return peer("crfsuite_label.py", "tag", theirs, source, out)

    return (
        tokens_per_second(our_tagger(ours), corpus, 11_000_000, scratch),
        tokens_per_second(their_tagger, corpus, 450_000, scratch),
    )


def compare(corpus: Path, models: Path, scratch: Path) -> list[str]:
    (train, _, _), ours, theirs = split(corpus), models / f"{corpus.name}.model", models / f"{corpus.name}.crfsuite"
    if not ours.exists():
        shardtag("train", "label", train, "-o", ours)
    if not theirs.exists():
        peer("crfsuite_label.py", "train", train, theirs, "pa", 10)
    speed, their_speed = tagging_speeds(corpus, ours, theirs, scratch)
    return [corpus.name, f"{speed:,.0f} / {their_speed:,.0f}", f"{speed / their_speed:.1f}x"]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        corpora = list(map(Path, sys.argv[2:])) or [DATA / name for name in CORPORA]
        rows = [compare(corpus, Path(sys.argv[1]), Path(folder)) for corpus in corpora]
        print_table(["Corpus", "Tagging, tokens/s", "Ratio"], rows)
