"""What passes through the driver in an epoch on a cluster, and what it holds, at the usual size and at ten times that.

It runs `-r emr` against the tests' moto harness, which sees every byte. Nothing is timed. Needs the `test` extra.
"""

import tempfile
from pathlib import Path

from emr_waiting import harness_aws
from measure import DATA, print_table, remapped, shardtag

EPOCHS = 3


def row(copies: int, scratch: Path) -> list[str]:
    text = (DATA / "pku199801" / "train.txt").read_text("utf-8")
    (corpus := scratch / "corpus").write_text("".join(remapped(text, copy) for copy in range(copies)), "utf-8")
    with harness_aws(scratch) as aws:
        run = shardtag("train", "segtag", corpus, "-o", scratch / "model", "--epochs", EPOCHS, "-r", "emr")
        # From one step's submission to the next's is one whole epoch.
        start, end = (call.time for call in aws.called("AddJobFlowSteps")[-2:])
        received = sum(size for time, size in aws.received if start <= time < end)
        sent = sum(call.sent for call in aws.calls if start <= call.time < end and "checkpoint" not in call.path)
        checkpoint = sum(call.sent for call in aws.calls if call.path.endswith(f"checkpoint-{EPOCHS - 1}"))
    return [
        str(copies),
        *(f"{size / 1e6:,.2f} MB" for size in (sent, received, checkpoint)),
        f"{run.megabytes:,.0f} MB",
    ]


if __name__ == "__main__":
    rows = []
    for count in (1, 10):
        with tempfile.TemporaryDirectory() as folder:
            rows.append(row(count, Path(folder)))
    print_table(["Copies", "Sent", "Received", "Checkpoint", "Peak memory"], rows)
