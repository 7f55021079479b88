"""The speed of `seg` and `segtag` models against jieba and its Rust port, in CPU time, on the text of raw-zh.

python benchmarks/jieba_speed.py MODEL...

Our command counts whole, with its start, reading and writing. Of a peer, only its calls count. We cache n-grams, so no
line is read twice by one process or one loaded model.
"""

import lzma
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

import jieba
import rjieba
from measure import DATA, our_tagger, print_table

import shardtag

ROUNDS = 3
QUERY = 10  # characters

Rate = Callable[[], float]  # measures millions of characters a second


def lines_of(raw: Path, step: int = 1) -> list[str]:
    """Return new strings, since a string keeps the UTF-8 form that rjieba asks it for."""
    return raw.read_text("utf-8").split("\n")[::step]


def queries_of(raw: Path, step: int) -> list[str]:
    return [line[at : at + QUERY] for line in lines_of(raw, step) for at in range(0, len(line) - QUERY + 1, QUERY)]


def calls_rate(call: Callable[[str], object], read: Callable[[], list[str]]) -> float:
    texts = read()
    call("预热")  # what is loaded at first use does not count
    started = time.process_time()
    for text in texts:
        call(text)
    return sum(map(len, texts)) / (time.process_time() - started) / 1e6


def cut_rate(model: Path, read: Callable[[], list[str]]) -> float:
    return calls_rate(shardtag.load(model).cut, read)


def command_rate(model: Path, raw: Path) -> float:
    return sum(map(len, lines_of(raw))) / our_tagger(model)(raw, raw.with_name("out.txt")).cpu_seconds / 1e6


def comparisons(model: Path, raw: Path) -> Iterator[tuple[str, Rate, Rate]]:
    command, lines = partial(command_rate, model, raw), partial(lines_of, raw)
    if shardtag.load(model).info()["task"] == "segtag":
        yield "`segtag`, file to file, against `rjieba.tag`", command, partial(calls_rate, rjieba.tag, lines)
        return
    yield "`seg`, file to file, against `rjieba.cut`", command, partial(calls_rate, rjieba.cut, lines)
    paragraphs, queries = partial(lines_of, raw, 4), partial(queries_of, raw, 8)
    for name, read in (("paragraphs", paragraphs), (f"queries of {QUERY} characters", queries)):
        ours, theirs = partial(cut_rate, model, read), partial(calls_rate, rjieba.cut, read)
        yield f"`model.cut` against `rjieba.cut`, on {name}", ours, theirs
    few = partial(lines_of, raw, 64)
    yield "`model.cut` against `jieba.lcut`", partial(cut_rate, model, few), partial(calls_rate, jieba.lcut, few)


def speed(models: Sequence[Path], scratch: Path) -> None:
    raw = scratch / "raw.txt"
    raw.write_bytes(b"".join(lzma.decompress(path.read_bytes()) for path in sorted((DATA / "raw-zh").glob("*.xz"))))
    rows = []
    for model in models:
        for name, ours, theirs in comparisons(model, raw):
            # In turns, so that a slow spell of the machine meets both.
            rounds = sorted(((ours(), theirs()) for _ in range(ROUNDS)), key=lambda both: both[0] / both[1])
            our_rate, their_rate = rounds[ROUNDS // 2]
            rows.append([name, f"{our_rate:.2f}", f"{their_rate:.2f}", f"{our_rate / their_rate:.2f}x"])
    print_table(["Million characters a second", "shardtag", "Peer", "Ratio"], rows)


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as folder:
        speed(list(map(Path, sys.argv[1:])), Path(folder))
