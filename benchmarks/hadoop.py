"""What an epoch on Hadoop costs beyond its job, on the cluster of tests/jobs/hadoop: python benchmarks/hadoop.py"""

import itertools
import json
import re
import statistics
import sys
import tempfile
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from measure import DATA, PLAIN_FEATURES, print_table, run, shardtag

CLUSTER = Path(__file__).parents[1] / "tests" / "jobs" / "hadoop" / "cluster.py"
EPOCHS = 6


@contextmanager
def cluster(folder: Path) -> Iterator[str]:
    """YARN's address."""
    try:
        yield re.findall(r"http://\S+", run(sys.executable, CLUSTER, "start", folder).output)[0]
    finally:
        run(sys.executable, CLUSTER, "stop", folder)


def job_times(yarn: str) -> list[tuple[float, float]]:
    """When each epoch's application started and finished, by YARN's own clock."""
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"{yarn}/ws/v1/cluster/apps") as response:
        applications = [each for each in json.load(response)["apps"]["app"] if " epoch " in each["name"]]
    return sorted((each["startedTime"] / 1000, each["finishedTime"] / 1000) for each in applications)


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch, cluster(folder := Path(scratch, "cluster")) as yarn:
        training = ["segtag", DATA / "pku199801" / "train.txt", "-o", Path(scratch, "model"), "--epochs", EPOCHS]
        running = ["-r", "hadoop", "-c", folder / "mrjob.conf", "--work-dir", "hdfs:///work", "--reducers", 3]
        shardtag("train", *training, *PLAIN_FEATURES, "--shards", 4, *running)
        times = job_times(yarn)
    # From one job's start to the next one's, so that nothing the driver does is left out.
    epochs = [
        (again - start, finish - start, again - finish) for (start, finish), (again, _) in itertools.pairwise(times)
    ]
    names = ["An epoch's wall time", "Its job, from start to finish", "The difference"]
    print_table(
        ["", "Median", "Least", "Most"],
        [
            [name, *(f"{summary(seconds):.1f} s" for summary in (statistics.median, min, max))]
            for name, seconds in zip(names, zip(*epochs, strict=True), strict=True)
        ],
    )


if __name__ == "__main__":
    main()
