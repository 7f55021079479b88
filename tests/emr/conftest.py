import os
from contextlib import closing

import pytest


@pytest.fixture
def aws(tmp_path_factory, monkeypatch):
    """None of the developer's own AWS settings reaches a test."""
    from harness import Aws

    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    with closing(Aws(tmp_path_factory.mktemp("aws"))) as aws:
        for name, value in aws.environment.items():
            monkeypatch.setenv(name, value)
        yield aws


@pytest.fixture
def shardtag(capfd):
    """Run a command in this process, which saves a second of imports. Returns its output."""
    from shardtag.cli.arguments import run_command

    def run(*words):
        capfd.readouterr()
        run_command(list(map(str, words)))
        return capfd.readouterr().out

    return run
