"""`segtag` against litsea, both trained on pku199801, and against rjieba: speed on one core, and F1.

python benchmarks/litsea_segtag.py [--model FILE] [--litsea-model FILE] [--share 0.5] [--rounds 3]

A model that is not there yet is trained, and kept if it is named. litsea knows only the 17 universal tags, so it
learns those, and our tags are mapped to them for the score. Speeds are in CPU time on raw-zh, which does not repeat.
Ours is that of the whole command, and a peer's is that of its calls alone.
"""

import argparse
import lzma
import statistics
import tempfile
import time
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

import litsea
import rjieba
from measure import DATA, our_tagger, print_table, share_of, split, words_and_tags

import shardtag

TRAIN, _, TEST = split(DATA / "pku199801")
LITSEA_EPOCHS = 10  # as in its manual's example
PKU_TAGS = {
    "ADJ": "a Ag b Bg z",
    "ADP": "p",
    "ADV": "ad d Dg",
    "CCONJ": "c",
    "INTJ": "e o",
    "NOUN": "an f n Ng q s t Tg vn",
    "NUM": "m Mg",
    "PART": "h k u y Yg",
    "PRON": "r Rg",
    "PROPN": "j nr ns nt nx nz",
    "PUNCT": "w",
    "VERB": "v vd Vg",
}
UNIVERSAL = {tag: universal for universal, tags in PKU_TAGS.items() for tag in tags.split()}

Sentence = list[tuple[str, str]]


def with_universal_tags(words: Iterable[tuple[str, str | None]]) -> Sentence:
    return [(word, UNIVERSAL.get(tag or "", "X")) for word, tag in words]


def read_gold(path: Path) -> list[Sentence]:
    cells = words_and_tags(path)
    return [with_universal_tags(zip(*pair, strict=True)) for pair in zip(cells.column(0), cells.column(1), strict=True)]


def train_litsea(model: Path, scratch: Path) -> None:
    corpus, features = scratch / "universal.txt", scratch / "features"
    corpus.write_text("".join(" ".join(map("/".join, words)) + "\n" for words in read_gold(TRAIN)), "utf-8")
    litsea.Extractor("chinese").extract_two_stage(corpus, features)
    litsea.TwoStageTrainer(LITSEA_EPOCHS, features).train(model)


def f1(tag: Callable[[str], Sentence], gold: list[Sentence]) -> list[str]:
    predicted = [tag("".join(word for word, _ in words)) for words in gold]
    scores = shardtag.evaluate("segtag", gold, predicted=predicted)
    return [f"{scores[name]:.2f}" for name in ("seg_f1", "joint_f1")]


def accuracy(model: shardtag.Model, peer: litsea.Segmenter) -> None:
    def ours(text: str) -> Sentence:
        return with_universal_tags((token.text, token.tag) for token in model.predict(text))

    def theirs(text: str) -> Sentence:
        return [(token.surface, str(token.pos)) for token in peer.segment_with_pos(text)]

    gold = read_gold(TEST)
    rows = [["`segtag`", *f1(ours, gold)], ["litsea", *f1(theirs, gold)]]
    print_table(["F1 on the test set", "Words", "Words with universal tags"], rows)


def seconds_of_calls(call: Callable[[str], object], lines: list[str]) -> float:
    call(lines[0])  # rjieba loads its dictionary now
    started = time.process_time()
    for line in lines:
        call(line)
    return time.process_time() - started


def speed(model: Path, peer: litsea.Segmenter, share: float, rounds: int, scratch: Path) -> None:
    whole = scratch / "whole.txt"
    whole.write_bytes(b"".join(lzma.decompress(path.read_bytes()) for path in sorted(DATA.glob("raw-zh/*.xz"))))
    text = share_of(whole, share, scratch / "text.txt")
    lines = text.read_text("utf-8").splitlines()
    timers: dict[str, Callable[[], float]] = {
        "`segtag`": lambda: our_tagger(model)(text, scratch / "tagged").cpu_seconds,
        "`rjieba.tag`": partial(seconds_of_calls, rjieba.tag, lines),
        "litsea": partial(seconds_of_calls, peer.segment_with_pos, lines),
    }
    # In turns, so that a slow spell of the machine meets all.
    seconds = [[timer() for timer in timers.values()] for _ in range(rounds)]
    millions = sum(map(len, lines)) / 1e6
    rows = []
    for number, name in enumerate(timers):
        rate = statistics.median(millions / each[number] for each in seconds)
        ratio = statistics.median(each[number] / each[0] for each in seconds)
        rows.append([name, f"{rate:.2f}", f"{ratio:.2f}x"])
    print_table([f"On {millions:.1f}M characters", "Million a second", "Our speed against it"], rows)


def main(arguments: argparse.Namespace, scratch: Path) -> None:
    ours, theirs = arguments.model or scratch / "ours", arguments.litsea_model or scratch / "theirs"
    if not ours.exists():
        shardtag.train("segtag", TRAIN, ours)
    if not theirs.exists():
        train_litsea(theirs, scratch)
    peer = litsea.Segmenter.open("chinese", theirs)
    accuracy(shardtag.load(ours), peer)
    speed(ours, peer, arguments.share, arguments.rounds, scratch)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--model", type=Path)
    parser.add_argument("--litsea-model", type=Path)
    parser.add_argument("--share", type=float, default=0.5, help="of raw-zh")
    parser.add_argument("--rounds", type=int, default=3)
    with tempfile.TemporaryDirectory() as folder:
        main(parser.parse_args(), Path(folder))
