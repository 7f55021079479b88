"""What a second core gives one shard, how much of a training is serial, and what more shards cost.

python benchmarks/cores.py [within | across]
"""

import statistics
import sys
import tempfile
from pathlib import Path

from measure import DATA, Run, history_of, print_table, shardtag, split

TRAIN, DEV, _ = split(DATA / "pku199801")
ONE_SHARD = {
    "`parse`, EWT": ("parse", DATA / "ud-en-ewt" / "train.conllu", "--gold-tags", "--epochs", 3),
    "`segtag`, pku199801": ("segtag", TRAIN, "--epochs", 5),
}


def within(scratch: Path) -> None:
    def epoch_seconds(arguments: tuple[object, ...], cores: int) -> float:
        _, *later = history_of(*arguments, "-o", scratch / "model", "--shards", 1, "--cores", cores)
        return float(statistics.mean(epoch["seconds"] for epoch in later))

    rows = []
    for name, arguments in ONE_SHARD.items():
        # In turns, since the machine drifts.
        pairs = [(epoch_seconds(arguments, 1), epoch_seconds(arguments, 2)) for _ in range(3)]
        one, two = sorted(pairs, key=lambda pair: pair[0] / pair[1])[1]
        rows.append([name, f"{one:.2f} s", f"{two:.2f} s", f"{one / two:.2f}x"])
    print_table(["An epoch of one shard", "1 core", "2 cores", "Speed-up"], rows)


def serial_share(run: Run) -> float:
    """The part of a run on 2 cores that more cores cannot shorten."""
    return (2 * run.seconds - run.cpu_seconds) / run.cpu_seconds


def across(scratch: Path) -> None:
    def train(shards: int) -> Run:
        flags = ("--dev", DEV, "--epochs", 8, "--shards", shards, "--cores", 2)
        return shardtag("train", "segtag", TRAIN, "-o", scratch / "model", *flags)

    rounds = [{shards: train(shards) for shards in (2, 16, 64)} for _ in range(3)]
    rows = []
    for shards in rounds[0]:
        share = statistics.median(serial_share(runs[shards]) for runs in rounds)
        cost = statistics.median(runs[shards].cpu_seconds / runs[2].cpu_seconds for runs in rounds)
        peak = statistics.median(runs[shards].megabytes for runs in rounds)
        rows.append([shards, f"{share:.1%}", f"{cost:.2f}x", f"{peak:.0f} MB"])
    print_table(["Shards", "Serial share", "CPU against 2 shards", "Peak memory"], rows)


if __name__ == "__main__":
    for part in sys.argv[1:] or ["within", "across"]:
        with tempfile.TemporaryDirectory() as folder:
            {"within": within, "across": across}[part](Path(folder))
