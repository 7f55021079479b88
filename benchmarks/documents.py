"""Tagging records against tagging plain text, and the memory of each at ten times the size.

python benchmarks/documents.py
"""

import json
import statistics
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from measure import DATA, Run, print_table, shardtag, split, write_raw

COPIES = 10


def write_inputs(texts: list[str], folder: Path) -> dict[str, Path]:
    import pyarrow as pa
    from pyarrow import csv, parquet

    records = [{"id": 2**60 + n, "source": "People's Daily", "body": text} for n, text in enumerate(texts)]
    paths = {ending: folder / f"documents.{ending}" for ending in ("txt", "jsonl", "csv", "parquet")}
    paths["txt"].write_text("".join(f"{text}\n" for text in texts), "utf-8")
    paths["jsonl"].write_text("".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records), "utf-8")
    csv.write_csv(table := pa.Table.from_pylist(records), paths["csv"])
    parquet.write_table(table, paths["parquet"])
    return paths


def main(scratch: Path) -> None:
    train, _, test = split(DATA / "pku199801")
    shardtag("train", "segtag", train, "-o", model := scratch / "model", "--epochs", 3)
    texts = write_raw(test, scratch / "raw")

    def tag(ending: str, path: Path) -> Run:
        flags = ("--output", "jsonl") if ending == "txt" else ("--text-field", "body")
        out = scratch / f"out.{'jsonl' if ending == 'txt' else ending}"
        return shardtag("predict", model, path, "--out", out, "--cores", 1, *flags)

    def inputs(copies: int) -> dict[str, Path]:
        # In another process, since a command's peak memory starts from its parent's.
        with ProcessPoolExecutor(1) as pool:
            return pool.submit(write_inputs, texts * copies, scratch).result()

    small = [tag(*item) for item in inputs(COPIES // 10).items()]
    paths = inputs(COPIES)
    # In turns, since the machine drifts.
    rounds = [[tag(*item) for item in paths.items()] for _ in range(3)]
    large = list(map(statistics.median_low, zip(*rounds, strict=True)))
    rows = [
        [ending, f"{large[0].seconds / big.seconds:.0%}", f"{little.megabytes:.0f} / {big.megabytes:.0f} MB"]
        for ending, little, big in zip(paths, small, large, strict=True)
    ]
    print_table(["Input", "Speed against plain text", "Memory, and at ten times the size"], rows)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
