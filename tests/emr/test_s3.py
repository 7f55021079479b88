import os

import pytest
from botocore.exceptions import ResponseStreamingError

import shardtag
from shardtag.errors import ShardtagError
from shardtag.storage.files import Files
from shardtag.storage.s3 import S3
from shardtag.training.work_dir import open_work_dir


def test_files_directories_and_globs(aws):
    for key in ("a", "a.txt", "d/", "d/1.txt", "d/_SUCCESS", "d/.x/2.txt", "d/e/3.txt", "d_$folder$", "da/4", "x[1]"):
        aws.put(key, b"data")
    s3 = S3()
    expected = {
        "a": ["a"],
        "d": ["d/1.txt", "d/e/3.txt"],
        "d/*.txt": ["d/1.txt"],
        "d/**/*.txt": ["d/1.txt", "d/e/3.txt"],
        "d?": ["da/4"],
        "x[1]": ["x[1]"],
        "absent": [],
    }
    found = {
        key: [file.uri.removeprefix("s3://bucket/") for file in s3.expand(f"s3://bucket/{key}")] for key in expected
    }
    assert found == expected
    s3.remove(["s3://bucket/a", "s3://bucket/d", "s3://bucket/absent"])
    assert aws.objects() == ["a.txt", "d_$folder$", "da/4", "x[1]"]


def test_a_large_file_goes_up_in_parts_and_comes_back(aws, tmp_path):
    (tmp_path / "large").write_bytes(content := os.urandom(9 << 20))
    S3().upload(str(tmp_path), "s3://bucket/folder")
    S3().download("s3://bucket/folder", str(tmp_path / "back"))
    assert (tmp_path / "back" / "large").read_bytes() == content


def test_a_lost_connection_goes_on_where_it_was_unless_the_file_changed(aws):
    def lose(size):
        raise ResponseStreamingError(error="reset")

    aws.put("file", b"0123456789")
    with S3().open("s3://bucket/file") as stream:
        assert stream.raw.read(4) == b"0123"
        stream.raw._body.read = lose
        assert stream.raw.read(3) == b"456"
        aws.put("file", b"something else")
        stream.raw._body.read = lose
        with pytest.raises(ShardtagError, match="changed while it was being read"):
            stream.raw.read(3)


def test_a_work_directory_does_not_take_the_checkpoint_of_one_inside_it(aws):
    aws.put("runs/a/shardtag-checkpoint-3", b"data")
    for path, expected in (("runs", False), ("runs/a/", True)):
        with open_work_dir(f"s3://bucket/{path}", Files()) as work:
            assert work.has_checkpoint() == expected


def test_a_model_may_replace_only_a_model(slow, aws, corpus, model, tmp_path):
    aws.put("corpus", b"word/tag")
    aws.put("model", model.read_bytes())
    for name in ("model", "new"):
        shardtag.train("segtag", corpus, f"s3://bucket/{name}", epochs=1, work_dir=tmp_path / name)
    assert Files().read("s3://bucket/model") == Files().read("s3://bucket/new")
    with pytest.raises(ShardtagError, match="is no shardtag model"):
        shardtag.train("segtag", corpus, "s3://bucket/corpus", epochs=1)
    assert Files().read("s3://bucket/corpus") == b"word/tag"
