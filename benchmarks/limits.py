"""Time and memory at ten times the usual sentence length, labels, beam and template size. Linear growth is 10x.

python benchmarks/limits.py
"""

import random
import tempfile
from collections.abc import Callable
from pathlib import Path

from measure import DATA, Run, print_table, shardtag, split, words_and_tags


def growth(name: str, sizes: tuple[int, int], least: int, run: Callable[[int], Run]) -> list[str]:
    """Beyond what the command takes at the `least` size, which is mostly its start."""
    # In turns and the fastest of each, since the machine drifts, and a small time is the difference of two short runs.
    rounds = [[run(size) for size in (least, *sizes)] for _ in range(5)]
    base, small, large = map(min, zip(*rounds, strict=True))
    times, memories = ([getattr(r, part) - getattr(base, part) for r in (small, large)] for part in Run._fields[:2])
    memory = f"{memories[0]:.0f} / {memories[1]:.0f} MB"
    return [
        name,
        f"{sizes[0]:,} / {sizes[1]:,}",
        f"{times[0]:.2f} / {times[1]:.2f} s",
        f"{times[1] / times[0]:.1f}x",
        memory,
    ]


def main(scratch: Path) -> None:
    news, treebank = split(DATA / "pku199801")[2], split(DATA / "ud-hu-szeged")[0]
    segmenter, parser, model, data = (scratch / name for name in ("segmenter", "parser", "model", "data"))
    shardtag("train", "segtag", news, "-o", segmenter, "--epochs", 3)
    shardtag("train", "parse", treebank, "-o", parser, "--epochs", 1)
    text = "".join(map("".join, words_and_tags(news).column(0))) * 20
    words = [line.split("\t")[1] for line in treebank.read_text("utf-8").splitlines() if line[:1].isdigit()] * 3
    once = ("-o", model, "--epochs", 1, "--shards", 1, "--cores", 1)

    def predict(path: Path, line: str) -> Run:
        data.write_text(line, "utf-8")
        return shardtag("predict", path, data, "--out", scratch / "out", "--cores", 1, "--format", "text")

    def sentences(length: int) -> Run:
        return predict(parser, (" ".join(words[:length]) + "\n") * 10)

    def labels(count: int) -> Run:
        rng = random.Random(0)
        sentences = ([rng.randrange(20_000) for _ in range(20)] for _ in range(10_000))
        data.write_text("".join("".join(f"w{w} t{w % count}\n" for w in each) + "\n" for each in sentences))
        return shardtag("train", "label", data, "--label-column", 2, *once)

    def beam(width: int) -> Run:
        return shardtag("train", "parse", treebank, "--gold-tags", "--beam", width, "--update", "standard", *once)

    def template(size: int) -> Run:
        data.write_text("".join(f"U{n}:%x[{n % 5 - 2},0]\n" for n in range(size)) + "B\n")
        return shardtag("train", "segtag", news, "--template", data, "--preset", "paper", *once)

    rows = [
        growth("Characters in one line, `segtag`", (200_000, 2_000_000), 1, lambda n: predict(segmenter, text[:n])),
        growth("Words in each of ten sentences, `parse`", (5_000, 50_000), 1, sentences),
        growth("Labels, an epoch of `label`", (100, 1_000), 1, labels),
        growth("Beam, an epoch of `parse`", (8, 80), 1, beam),
        growth("Template lines, an epoch of `segtag`", (20, 200), 1, template),
    ]
    print_table(["", "Sizes", "Time", "Ratio", "Memory"], rows)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
