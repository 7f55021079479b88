"""What passes through the driver in an epoch on a cluster, and what it holds, at the usual size and at ten times that.

It runs `-r emr` against the tests' moto harness, which sees every byte. It needs Linux and the `test` extra.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

from emr_waiting import harness_aws
from measure import DATA, peak_megabytes, print_table, share_of, tagged_raw_text

EPOCHS = 3


def row(name: str, corpus: Path, scratch: Path) -> list[str]:
    command = ["train", "segtag", corpus, "-o", scratch / "model", "--epochs", EPOCHS, "-r", "emr"]
    peaks = []
    with harness_aws(scratch) as aws:
        aws.configure(check_cluster_every=None)  # the tests' own rate of polling would be most of the traffic
        driver = subprocess.Popen([sys.executable, "-m", "shardtag", *map(str, command)], stderr=subprocess.DEVNULL)
        aws.hooks["AddJobFlowSteps"] = lambda: peaks.append(peak_megabytes(driver.pid))
        if driver.wait():
            sys.exit(f"shardtag {command} failed")
        # From one step's submission to the next's is one whole epoch.
        start, end = (call.time for call in aws.called("AddJobFlowSteps")[-2:])
        received = sum(size for time, size in aws.received if start <= time < end)
        sent = sum(call.sent for call in aws.calls if start <= call.time < end)
    traffic = (f"{size / 1e6:,.2f} MB" for size in (sent, received))
    return [name, *traffic, f"{peaks[-1]:,.0f} MB"]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        larger = share_of(tagged_raw_text(Path(folder)), 0.75, Path(folder, "larger"))
        corpora = {"pku199801": DATA / "pku199801" / "train.txt", "15M characters of raw-zh": larger}
        rows = [row(name, corpus, Path(tempfile.mkdtemp(dir=folder))) for name, corpus in corpora.items()]
    print_table(["Corpus", "Sent", "Received", "Peak memory before the last step"], rows)
