import os

import pytest
from cluster import Cluster, missing_tools


@pytest.fixture(scope="session")
def hadoop(request, tmp_path_factory):
    """A running cluster. Commands reach it with `-r hadoop -c {hadoop.conf}`."""
    asked = request.config.getoption("--hadoop")
    if reason := missing_tools() or (None if asked else "they take minutes: ask for them with ./run_tests.sh --hadoop"):
        (pytest.fail if asked and os.environ.get("CI") == "true" else pytest.skip)(f"no Hadoop tests: {reason}")
    cluster = Cluster(tmp_path_factory.mktemp("hadoop"))
    cluster.start()
    try:
        cluster.keep_shell_resident()
        yield cluster
    finally:
        cluster.stop()
