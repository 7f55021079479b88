"""An epoch of `segtag` on Spark's `local[2]` against one on two threads, and `annotate` against `predict`.

Needs the `spark` extra, and Java.
"""

import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

from measure import DATA, median_run, print_table, shardtag, write_raw
from pyspark.sql import SparkSession

from shardtag.spark import annotate

CORPUS = DATA / "pku199801" / "train.txt"
COPIES = 2  # of its text, to annotate


def epoch_seconds(model: Path, *flags: str) -> float:
    def seconds(epochs: int) -> float:
        return shardtag("train", "segtag", CORPUS, "-o", model, "--epochs", epochs, "--cores", 2, *flags).seconds

    return statistics.median((seconds(11) - seconds(1)) / 10 for _ in range(3))


def annotating_seconds(model: Path, raw: Path) -> float:
    with SparkSession.builder.master("local[2]").getOrCreate() as spark:
        tokens = annotate(spark.read.text(str(raw)), model, "value")

        def seconds() -> float:
            started = time.perf_counter()
            tokens.write.format("noop").mode("overwrite").save()
            return time.perf_counter() - started

        return statistics.median(seconds() for _ in range(3))


def main(scratch: Path) -> None:
    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
    model, raw = scratch / "model", scratch / "raw"
    epochs = epoch_seconds(model), epoch_seconds(model, "-r", "spark", "--spark-master", "local[2]")
    write_raw(CORPUS, raw)
    raw.write_bytes(raw.read_bytes() * COPIES)
    predicting = median_run(
        lambda: shardtag("predict", model, raw, "--output", "jsonl", "-o", os.devnull, "--cores", 2)
    )
    times = {"An epoch": epochs, "`predict` or `annotate`": (predicting.seconds, annotating_seconds(model, raw))}
    rows = [[name, f"{ours:.2f} s", f"{spark:.2f} s", f"{spark / ours:.1f}x"] for name, (ours, spark) in times.items()]
    print_table(["", "Two threads", "`local[2]`", "Ratio"], rows)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
