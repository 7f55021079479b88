"""The runner for a Hadoop cluster that the `hadoop` command reaches."""

import logging
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections import deque
from functools import cached_property
from pathlib import Path

from mrjob.hadoop import HadoopJobRunner, fully_qualify_hdfs_path

from shardtag.errors import ShardtagError
from shardtag.jobs.runners import hadoop_client
from shardtag.jobs.runners.base import Runner, RunnerConfig
from shardtag.jobs.runners.cluster import ClusterRunner, plain_name
from shardtag.jobs.runners.failures import JobFailed
from shardtag.jobs.runners.mrjob_adapter import StreamingAdapter
from shardtag.storage.files import Files
from shardtag.storage.hadoop_fs import HadoopFs, find_hadoop, java_environment
from shardtag.storage.remote import HADOOP_BIN
from shardtag.storage.temporary import temporary_folder
from shardtag.storage.uris import is_remote, local_path

log = logging.getLogger(__name__)


class _MrjobHadoop(StreamingAdapter, HadoopJobRunner):  # type: ignore[misc]
    pass


class HadoopRunner(ClusterRunner):
    mrjob_class = _MrjobHadoop

    def __init__(self, config: RunnerConfig) -> None:
        super().__init__(config)
        self._hadoop = self.options["hadoop_bin"] or find_hadoop()
        self.files = Files(hadoop=HadoopFs(self._hadoop))
        self.task_environment[HADOOP_BIN] = shutil.which(self._hadoop[0]) or self._hadoop[0]

    @property
    def home(self) -> str:
        return f"{fully_qualify_hdfs_path(self.options['hadoop_tmp_dir']).rstrip('/')}/shardtag"

    def default_work_dir(self, model: str) -> str:
        # One beside the model is on the cluster already, or else holds a training that another runner has begun.
        beside = Runner.default_work_dir(self, model)
        return beside if is_remote(model) or os.path.isdir(local_path(beside)) else super().default_work_dir(model)

    def ship(self, path: str) -> str:
        # The job's client uploads it, which saves starting another. But it misreads all but the plainest paths.
        link = Path(tempfile.mkdtemp(dir=self._links), plain_name(path))
        link.symlink_to(Path(path).absolute())
        return link.as_uri()

    @cached_property
    def _links(self) -> str:
        return self.cleanup.enter_context(temporary_folder())

    @cached_property
    def _streaming_jar(self) -> str:
        if jar := self.mrjob.get_hadoop_streaming_jar():
            return str(jar)
        raise ShardtagError("cannot find Hadoop's streaming jar: set hadoop_streaming_jar in mrjob.conf")

    def submit(self, title: str, tag: str, arguments: list[str]) -> None:
        script = [sys.executable, "-I", hadoop_client.__file__]
        command = [*script, tag, *self._hadoop, "--", self._streaming_jar, *arguments]
        recent: deque[str] = deque(maxlen=1000)
        with subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            encoding="utf-8",
            errors="replace",
            env=java_environment(),
            start_new_session=True,
        ) as client:
            assert client.stdin is not None
            assert client.stdout is not None
            try:
                for line in client.stdout:
                    recent.append(line)
                    if url := re.search(r"url to track the job: (\S+)", line):
                        log.info("%s: %s", title, url[1])
            finally:
                client.stdin.close()
                client.stdout.close()
                client.wait()
        if client.returncode:
            raise JobFailed("".join(recent))
