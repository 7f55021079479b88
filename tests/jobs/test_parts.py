"""`predict --out DIR/`."""

import gzip
import json

import pyarrow.parquet as pq
import pytest
from helpers import fail, succeed, write_lines

from shardtag.cli.arguments import run_command
from shardtag.jobs.core import parts


@pytest.fixture
def predict(model, monkeypatch):
    """In this process, where parts can be made small."""
    monkeypatch.setattr(parts, "PART_SIZE", 100_000)
    return lambda *words: run_command(["predict", str(model), *map(str, words)])


@pytest.fixture(scope="module")
def texts(tmp_path_factory):
    folder = tmp_path_factory.mktemp("texts")
    write_lines(folder / "a", (json.dumps({"id": n, "body": f"我看{n}书", "pad": "x" * 999}) for n in range(1500)))
    write_lines(folder / "b", [])
    write_lines(folder / "c", ['{"id": 1500, "body": "他也看"}'])
    return folder


def contents(directory):
    return {path.name: path.read_bytes() for path in sorted(directory.iterdir())}


def test_parts_in_the_order_of_their_names_are_the_single_file(predict, texts, tmp_path):
    flags = [texts, "--text-field", "body", "--out"]
    predict(*flags, tmp_path / "one")
    predict(*flags, f"{tmp_path}/out.jsonl.gz/")
    written = contents(tmp_path / "out.jsonl.gz")
    assert written.pop("_SUCCESS") == b""
    assert len(written) > 11
    assert all(name.endswith(".jsonl.gz") for name in written)
    assert b"".join(map(gzip.decompress, written.values())) == (tmp_path / "one").read_bytes()
    predict(*flags, f"{tmp_path}/jobs.jsonl.gz/", "-r", "inline", "--reducers", 3)
    assert contents(tmp_path / "jobs.jsonl.gz") == contents(tmp_path / "out.jsonl.gz")


def test_a_parquet_directory_is_a_dataset(predict, texts, tmp_path):
    predict(texts, "--text-field", "body", "--out", f"{tmp_path}/out.parquet/")
    table = pq.read_table(tmp_path / "out.parquet")
    assert table["id"].to_pylist() == list(range(1501))
    assert "tokens" in table.column_names


@pytest.mark.parametrize("runner", ["threads", "local"])
def test_only_a_whole_result_is_marked(slow, model, tmp_path, runner):
    bad = write_lines(tmp_path / "bad.jsonl", ['{"text": "我看"}', '{"text": 7}'])
    assert "bad.jsonl:2: " in fail("predict", model, bad, "-o", f"{tmp_path}/out/", "-r", runner)
    assert contents(tmp_path / "out") == {}
    skipping = succeed("predict", model, bad, "-o", "out/", "-r", runner, "--max-bad", 1, cwd=tmp_path)
    assert "skipped 1 bad record" in skipping.stderr
    assert list(contents(tmp_path / "out")) == ["_SUCCESS", "part-0000000-00000"]
    assert "it is not empty" in fail("predict", model, bad, "-o", f"{tmp_path}/out/")


@pytest.mark.parametrize("nested", [[], ["--output-field", "ours"]])
def test_a_part_without_answers_has_the_types_of_the_others(predict, nested, tmp_path):
    files = [write_lines(tmp_path / f"{n}.jsonl", [json.dumps({"body": text})]) for n, text in enumerate(["", "我"])]
    predict(*files, "--text-field", "body", "-o", f"{tmp_path}/out.parquet/", *nested)
    empty, full = map(pq.read_schema, sorted((tmp_path / "out.parquet").glob("part-*")))
    assert empty == full
