"""A command whose executors read and write S3 themselves."""

import os

import boto3
import pytest
from helpers import succeed
from moto.server import ThreadedMotoServer


@pytest.fixture
def s3(monkeypatch):
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    variables = {
        "AWS_ENDPOINT_URL": "http://{}:{}".format(*server.get_host_and_port()),
        "AWS_ACCESS_KEY_ID": "fake",
        "AWS_SECRET_ACCESS_KEY": "fake",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
    }
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    yield boto3.session.Session().resource("s3", "us-east-1").create_bucket(Bucket="spark")
    server.stop()


def test_executors_read_a_uri_and_write_its_parts(on_loopback, s3, model, tmp_path):
    text = "我们研究生命。\n他看书\n"
    s3.put_object(Key="raw/a.txt", Body=text.encode())
    succeed(
        "predict", model, "s3://spark/raw/", "-o", "s3://spark/tagged/", "-r", "spark", "--spark-master", "local[2]"
    )
    mark, part = s3.objects.filter(Prefix="tagged/")
    assert mark.key == "tagged/_SUCCESS"
    assert part.get()["Body"].read().decode() == succeed("predict", model, stdin=text).stdout
