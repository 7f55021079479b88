"""How time, memory and traffic grow with a corpus of real text. It needs Linux.

python benchmarks/scaling.py [traffic | growth]
"""

import contextlib
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import psutil
from measure import peak_megabytes, print_table, share_of, tagged_raw_text

from shardtag.corpus.io.sources import source_at
from shardtag.jobs.core.context import EpochContext
from shardtag.jobs.core.dev_shard import DevScores
from shardtag.jobs.core.map_and_mix import MixedBlock, map_shard
from shardtag.jobs.core.spool import Spool
from shardtag.jobs.runners.base import RunnerConfig
from shardtag.jobs.runners.threads import ThreadRunner
from shardtag.jobs.worker.wire import RecordProtocol
from shardtag.storage.files import Files
from shardtag.tasks.registry import choose_options
from shardtag.training.stopping import Limits
from shardtag.training.training import Training

EPOCHS = 3
SHARES = {"2M": 0.1, "20M": 1.0}  # of the characters


class Weighing(ThreadRunner):
    """Measures what the last epoch would send over the network."""

    def epoch(self, context: EpochContext, shards: Spool | None, dev: Spool | None) -> Iterator[MixedBlock | DevScores]:
        broadcast = context.broadcast
        if shards and broadcast.epoch == EPOCHS:
            self.shards, self.weights = broadcast.shards, broadcast.weights.entries
            self.stored = sum(block.extent.size for block in broadcast.weights.blocks)
            changes = map_shard(replace(context), 0, shards.read(0))
            self.sent = sum(len(RecordProtocol().write("0", block.as_record())) for block in changes)
        return super().epoch(context, shards, dev)


def traffic(tagged: Path, scratch: Path) -> None:
    rows = []
    for name, share in SHARES.items():
        runner = Weighing(RunnerConfig())
        sources = [source_at(Files(), str(share_of(tagged, share, scratch / "train")))]
        Training(choose_options("segtag"), sources, str(scratch / "model"), limits=Limits(EPOCHS)).run(runner)
        sizes = (runner.stored, runner.sent, (scratch / "model").stat().st_size)
        rows.append([name, runner.shards, f"{runner.weights / 1e6:.1f}M", *(f"{size / 1e6:.0f} MB" for size in sizes)])
    print_table(["Characters", "Shards", "Weights", "In blocks", "One shard's changes", "Model"], rows)


def watched(*arguments: object) -> tuple[float, float, float]:
    """A command's seconds, and the peak megabytes of the driver and of its largest task."""
    started, peaks = time.perf_counter(), [0.0, 0.0]
    driver = psutil.Popen([sys.executable, "-m", "shardtag", *map(str, arguments)], stderr=subprocess.DEVNULL)
    while driver.poll() is None:
        with contextlib.suppress(psutil.Error, OSError):
            for process in (driver, *driver.children(recursive=True)):
                # Between fork and exec, a process still looks like the driver.
                if process is driver or "local_task.py" in process.cmdline():
                    peaks[process is not driver] = max(peaks[process is not driver], peak_megabytes(process.pid))
        time.sleep(0.05)
    if driver.returncode:
        sys.exit(f"shardtag {arguments} failed")
    return time.perf_counter() - started, peaks[0], peaks[1]


def growth(tagged: Path, scratch: Path) -> None:
    rows = []
    for runner in ("threads", "local"):
        times = []
        for name, share in SHARES.items():
            flags = ("-o", scratch / "model", "--epochs", EPOCHS, "--cores", 2, "-r", runner)
            seconds, *peaks = watched("train", "segtag", share_of(tagged, share, scratch / "train"), *flags)
            times.append(seconds / share)
            sizes = (f"{peak:.0f} MB" if peak else "" for peak in peaks)
            rows.append([f"`{runner}`", name, f"{seconds:.1f} s", f"{times[-1] / times[0]:.2f}x", *sizes])
    print_table(["Runner", "Characters", f"{EPOCHS} epochs", "Per character", "Driver", "Largest task"], rows)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        corpus = tagged_raw_text(Path(folder))
        for part in sys.argv[1:] or ["traffic", "growth"]:
            {"traffic": traffic, "growth": growth}[part](corpus, Path(folder))
