"""How long an epoch on `-r emr` waits, beyond its step's own time. Against the tests' moto harness, not AWS.

It counts what the driver adds: polling at the default rate, S3 transfers on loopback and the checkpoint.
It cannot count EMR's own delay in starting a step. Needs the `test` extra.
"""

import importlib
import itertools
import os
import statistics
import sys
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from measure import DATA, print_table, shardtag

EPOCHS = 9
TARGET_SECONDS = 10


@contextmanager
def harness_aws(scratch: Path) -> Iterator[Any]:
    """The harness, at which every AWS call of this process and its children then arrives."""
    sys.path.append(str(Path(__file__).parents[1] / "tests" / "emr"))
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        del os.environ[name]
    os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
    harness = importlib.import_module("harness")
    with closing(harness.Aws(scratch)) as aws:
        os.environ.update(aws.environment)
        yield aws


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch, harness_aws(Path(scratch)) as aws:
        aws.configure(check_cluster_every=None)
        corpus = DATA / "pku199801" / "train.txt"
        shardtag("train", "segtag", corpus, "-o", Path(scratch, "model"), "--epochs", EPOCHS, "-r", "emr")
        # From one step's submission to the next's is one whole epoch.
        epochs = list(itertools.pairwise(call.time for call in aws.called("AddJobFlowSteps")))
        waits = [end - start - step for (start, end), step in zip(epochs, aws.step_seconds, strict=False)]
        calls = sum(epochs[0][0] <= call.time < epochs[-1][1] for call in aws.calls) / len(epochs)
        step = statistics.mean(aws.step_seconds[:-1])
    print_table(
        ["Step, mean", "Waiting, mean", "Waiting, worst", "Target", "AWS calls an epoch"],
        [
            [
                *(f"{each:.1f} s" for each in (step, statistics.mean(waits), max(waits))),
                f"{TARGET_SECONDS} s",
                round(calls),
            ]
        ],
    )


if __name__ == "__main__":
    main()
