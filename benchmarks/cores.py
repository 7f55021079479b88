"""What more cores and more shards can give: the serial share, the cost of shards, and memory by threads.

python benchmarks/cores.py
"""

import statistics
import tempfile
from functools import partial
from pathlib import Path

from measure import DATA, Run, median_run, print_table, remapped, shardtag, split

TRAIN, DEV, _ = split(DATA / "pku199801")
PAPER_SPEED_UPS = {10: 6679 / 762, 50: 6679 / 655}  # the seconds of its Table 2
LARGE_COPIES = 14  # 20M characters


def serial_share(run: Run) -> float:
    """The part of a run on 2 cores that more cores cannot shorten."""
    return (2 * run.seconds - run.cpu_seconds) / run.cpu_seconds


def main(scratch: Path) -> None:
    def train(shards: int, cores: int, *flags: object, corpus: Path = TRAIN) -> Run:
        sizes = ("--epochs", 8, "--shards", shards, "--cores", cores)
        return shardtag("train", "segtag", corpus, "-o", scratch / "model", *sizes, *flags)

    # In turns, since the machine drifts.
    rounds = [{shards: train(shards, 2, "--dev", DEV) for shards in (2, 10, 16, 64)} for _ in range(3)]
    share = {shards: statistics.median(serial_share(runs[shards]) for runs in rounds) for shards in rounds[0]}
    cost = {n: statistics.median(runs[n].cpu_seconds / runs[2].cpu_seconds for runs in rounds) for n in rounds[0]}
    rows = []
    for n in share:
        speed_up = 1 / (cost[n] * (share[n] + (1 - share[n]) / n))  # Amdahl's law, with a core for each shard
        rows.append([n, f"{share[n]:.1%}", f"{cost[n]:.2f}x", f"{speed_up:.1f}x"])
    print_table(["Shards", "Serial share", "CPU against 2 shards", "Projected speed-up"], rows)
    print_table(["The paper's pieces", "Its speed-up"], [[n, f"{ratio:.1f}x"] for n, ratio in PAPER_SPEED_UPS.items()])

    peaks = {cores: median_run(partial(train, 16, cores)).megabytes for cores in (1, 2, 8)}
    print_table(
        ["Threads", "Peak memory", "Ratio"], [[n, f"{m:.0f} MB", f"{m / peaks[1]:.2f}x"] for n, m in peaks.items()]
    )

    text, large = TRAIN.read_text("utf-8"), scratch / "large"
    large.write_text(text + "".join(remapped(text, copy) for copy in range(LARGE_COPIES - 1)), "utf-8")
    run = train(16, 2, "--dev", DEV, corpus=large)
    row = [
        f"{LARGE_COPIES} remapped copies",
        f"{serial_share(run):.1%}",
        f"{run.seconds:.0f} s",
        f"{run.megabytes:.0f} MB",
    ]
    print_table(["Corpus", "Serial share", "Time", "Peak memory"], [row])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
