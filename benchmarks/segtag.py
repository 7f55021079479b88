"""Joint segmentation and tagging against CRFsuite: speed, accuracy, memory and model size.

python benchmarks/segtag.py [FOLDER with train.txt and test.txt]
"""

import sys
import tempfile
from pathlib import Path

from measure import (
    DATA,
    Run,
    copies_per_second,
    epoch_seconds,
    median_run,
    our_tagger,
    peer,
    print_table,
    scores,
    shardtag,
)

from shardtag.corpus.scores import count_words, word_scores


def read(path: Path) -> list[list[list[str]]]:
    lines = [[item.rsplit("/", 1) for item in line.split()] for line in path.read_text("utf-8").splitlines()]
    return [[[word for word, _ in items], [tag for _, tag in items]] for items in lines]


def main(corpus: Path, scratch: Path) -> None:
    train, test, raw = corpus / "train.txt", corpus / "test.txt", scratch / "raw.txt"
    ours, theirs = scratch / "ours", scratch / "theirs"
    gold = read(test)
    raw.write_text("".join("".join(words) + "\n" for words, _ in gold), "utf-8")
    characters = sum(len(word) for words, _ in gold for word in words)

    def their_tagger(source: Path, out: Path) -> Run:
        return peer("crfsuite_segtag.py", "tag", theirs, source, out)

    paper = ("segtag", train, "-o", ours, "--preset", "paper")
    epoch = epoch_seconds(*paper, "--shards", 1, "--cores", 1)
    whole = ("train", *paper, "--epochs", 10, "--shards", 2, "--cores", 2)
    threads = median_run(lambda: shardtag(*whole))
    local = median_run(lambda: shardtag(*whole, "-r", "local"))
    default = shardtag("train", "segtag", train, "-o", ours, "--cores", 2)
    speed = characters * copies_per_second(our_tagger(ours), raw, scratch)

    crf = peer("crfsuite_segtag.py", "train", train, theirs, 10)
    crf_epoch, crf_speed = float(crf.output), characters * copies_per_second(their_tagger, raw, scratch)
    their_tagger(raw, scratch / "tagged")
    accuracy = [scores(ours, test), word_scores(count_words(gold, read(scratch / "tagged")), tagged=True)]

    def faster(name: str, seconds: float, peer_seconds: float) -> list[str]:
        return [name, f"{seconds:.2f} s", f"{peer_seconds:.1f} s", f"{peer_seconds / seconds:.1f}x"]

    print_table(
        ["", "shardtag", "CRFsuite", "Ratio"],
        [
            faster("One serial epoch, `--preset paper`", epoch, crf_epoch),
            faster("10 epochs, 2 shards, `--preset paper`, `-r threads`", threads.seconds, crf.seconds),
            faster("The same with `-r local`", local.seconds, crf.seconds),
            faster("Defaults, to convergence", default.seconds, crf.seconds),
            ["Tagging, characters/s", f"{speed:,.0f}", f"{crf_speed:,.0f}", f"{speed / crf_speed:.1f}x"],
            [
                "Seg F1 / joint F1, defaults",
                *(f"{s['seg_f1']:.2f} / {s['joint_f1']:.2f}" for s in accuracy),
                "",
            ],
            ["Peak memory, `--preset paper`", f"{threads.megabytes:.0f} MB", f"{crf.megabytes:.0f} MB", ""],
            ["Peak memory, defaults", f"{default.megabytes:.0f} MB", "", ""],
            ["Model file, defaults", *(f"{path.stat().st_size / 1e6:.1f} MB" for path in (ours, theirs)), ""],
        ],
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(sys.argv[1]) if sys.argv[1:] else DATA / "pku199801", Path(folder))
