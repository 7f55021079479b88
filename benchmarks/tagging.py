"""Tagging raw text with the default `segtag` model: against LTP, from a cold start, and against the floor.

python benchmarks/tagging.py [FOLDER with train.txt and test.txt]
"""

import statistics
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from floor import print_floor
from measure import DATA, Run, copies_per_second, median_run, our_tagger, peer, print_table, shardtag, write_raw


def seconds_to_first_output(model: Path, line: str) -> float:
    started, command = time.perf_counter(), [sys.executable, "-m", "shardtag", "predict", str(model)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8") as process:
        print(line, file=process.stdin, flush=True)
        if not (process.stdout and process.stdout.readline()):
            sys.exit("predict gave no output")
        return time.perf_counter() - started


def main(corpus: Path, scratch: Path) -> None:
    ours, theirs, raw, empty = (scratch / name for name in ("ours", "theirs", "raw.txt", "empty"))
    texts = write_raw(corpus / "test.txt", raw)
    empty.touch()

    def their_tagger(source: Path, out: Path) -> Run:
        return peer("ltp_segtag.py", "tag", theirs, source, out)

    shardtag("train", "segtag", corpus / "train.txt", "-o", ours)
    peer("ltp_segtag.py", "train", corpus / "train.txt", theirs, 3)  # only its speed is of use
    # LTP takes seconds to load its models, which is left out of its time. Ours stays in.
    taggers = (our_tagger(ours), 0.0), (their_tagger, median_run(partial(their_tagger, empty, scratch / "out")).seconds)
    # In turns, so that a slow spell of the machine meets both.
    rounds = [[copies_per_second(tagger, raw, scratch, start) for tagger, start in taggers] for _ in range(3)]
    speed, their_speed = (sum(map(len, texts)) * statistics.median(each) for each in zip(*rounds, strict=True))
    start = statistics.median(seconds_to_first_output(ours, texts[0]) for _ in range(15))
    rows = [
        ["Tagging, characters/s", f"{speed:,.0f}", f"{their_speed:,.0f}", f"{speed / their_speed:.1f}x"],
        ["Start of `predict` to its first output", f"{start:.2f} s", "", ""],
    ]
    print_table(["", "shardtag", "LTP", "Ratio"], rows)
    print_floor(ours, raw)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(sys.argv[1]) if sys.argv[1:] else DATA / "pku199801", Path(folder))
