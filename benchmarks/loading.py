"""The memory and the CPU time of a process that loads a model, on Linux.

python benchmarks/loading.py MODEL... [--beside CHECKOUT MODEL]... [--rounds N]

`--beside` adds a row for another built checkout, with a model that it can read. The rows take turns in each round.
The last column is the peak after text without case, for which `ud` and `ner` lay out further weights.
"""

import argparse
import json
import statistics
import subprocess
import sys
from pathlib import Path

from measure import print_table

PROGRAM = """
import json, sys, time
import shardtag

def megabytes(field):
    with open("/proc/self/status") as status:
        return next(int(line.split()[1]) / 1024 for line in status if line.startswith(field))

model = shardtag.load(sys.argv[1])
model.predict("Ann left Rome, and didn't come back.")
figures = [time.process_time(), megabytes("VmRSS"), megabytes("VmHWM")]
model.predict("ann left rome, and didn't come back.")
print(json.dumps([*figures, megabytes("VmHWM")]))
"""


def load_once(checkout: Path, model: Path) -> list[float]:
    output = subprocess.check_output([sys.executable, "-c", PROGRAM, model.resolve()], cwd=checkout)
    figures: list[float] = json.loads(output)
    return figures


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("models", nargs="+", type=Path)
    parser.add_argument("--beside", nargs=2, type=Path, action="append", default=[], metavar=("CHECKOUT", "MODEL"))
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()
    here = Path(__file__).resolve().parent.parent
    cases = [*([here, model] for model in arguments.models), *arguments.beside]
    rounds = [[load_once(*case) for case in cases] for _ in range(arguments.rounds)]
    rows = []
    for (checkout, model), runs in zip(cases, zip(*rounds, strict=True), strict=True):
        seconds, *memory = map(statistics.median, zip(*runs, strict=True))
        sizes = (f"{size:.0f} MB" for size in (model.stat().st_size / 2**20, *memory))
        rows.append([checkout.name, model.name, f"{seconds:.2f} s", *sizes])
    print_table(["Checkout", "Model", "CPU to the first answer", "File", "Resident", "Peak", "Without case"], rows)
