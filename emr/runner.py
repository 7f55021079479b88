"""The runner for Amazon EMR: one cluster for the whole run, and every file in S3."""

import hashlib
import json
import logging
import os
import re
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any

from shardtag.emr.lifecycle import Cluster, ClusterEnded, StepFailed
from shardtag.emr.options import MrjobRunner, read_options, session_for
from shardtag.emr.request import ClusterRequest
from shardtag.errors import ShardtagError
from shardtag.jobs.bundle.source_archive import write_source_archive
from shardtag.jobs.epoch import EpochJob
from shardtag.jobs.runners.base import Resources
from shardtag.jobs.runners.cluster import ClusterRunner, explain_failure, plain_name
from shardtag.jobs.runners.job_runner import mrjob_errors
from shardtag.storage.files import Files, Storage, is_remote
from shardtag.storage.s3 import S3

log = logging.getLogger(__name__)

PREFIX = "/opt/shardtag"  # where the bootstrap installs
LONGEST_NAME = 256  # of a cluster or a step
BOOTSTRAP_LOG_LINES = 12

_HERE = Path(__file__).parent


class _OnlyS3(Files):
    def storage(self, uri: str) -> Storage:
        if not uri.startswith("s3://"):
            raise ShardtagError(f"-r emr takes local paths and s3:// URIs, not {uri}")
        return super().storage(uri)


class EmrRunner(ClusterRunner):
    mrjob_class = MrjobRunner

    def __init__(self, resources: Resources) -> None:
        super().__init__(resources)
        self._opts = opts = read_options(self.mrjob_options(EpochJob))
        self._session = session_for(opts)
        self.files = _OnlyS3(s3=S3(self._session, opts["s3_endpoint"]))
        self._cluster = Cluster(self._session, opts["emr_endpoint"], opts["check_cluster_every"], opts["cluster_id"])
        self._own_python: list[str] | None = opts["task_python_bin"] or opts["python_bin"]
        self._builds_source = self._cluster.is_ours and not self._own_python and not resources.bundle
        self._tasks, self._is_ready = 1, False
        self._shipped: dict[str, str] = {}
        self._remains: list[str] = []

    @property
    def home(self) -> str:
        return f"{self._opts['cloud_tmp_dir']}shardtag"

    def default_work_dir(self, model: str) -> str:
        # Models of one name in two folders must not share checkpoints.
        digest = hashlib.sha256(os.fsencode(model if is_remote(model) else os.path.abspath(model))).hexdigest()
        return f"{self.home}/work/{plain_name(model)}-{digest[:8]}"

    def expect_tasks(self, count: int) -> None:
        self._tasks = count

    def installed_python(self) -> list[str] | None:
        return [f"{PREFIX}/bin/python"] if self._builds_source else self._own_python

    def task_environment(self) -> dict[str, str]:
        return {**super().task_environment(), "AWS_DEFAULT_REGION": self._session.region_name}

    def new_uri(self, name: str) -> str:
        if found := re.search(r"[\s,#%*?\[\]{}\\:]", self.staging.removeprefix("s3://")):
            raise ShardtagError(f"Hadoop would misread the {found[0]!r} in {self.staging}: choose another directory")
        return super().new_uri(name)

    def stage(self, paths: list[str]) -> list[str]:
        if not self._cluster.is_ours and not self._is_ready:
            self._wait_for_cluster()  # a wrong id shows before a long upload
        return super().stage(paths)

    def ship(self, path: str) -> str:
        if path not in self._shipped:
            self._shipped[path] = self._upload(path)
        return self._shipped[path]

    def _upload(self, path: str) -> str:
        self.storage.upload(path, uri := self.new_uri(plain_name(path)))
        return uri

    def describe_request(self) -> str:
        if not self._cluster.is_ours:
            return f"no cluster would be started: the steps would run on {self._cluster.id}"
        log.info("this request would go to %s:", self._session.region_name)
        request = self._request(lambda path: f"{self.staging}/{plain_name(path)}")
        return json.dumps(request, indent=2, ensure_ascii=False)

    def _request(self, ship: Callable[[str], str]) -> dict[str, Any]:
        name = f"shardtag {self.name} {self._run_id}"[:LONGEST_NAME]
        with mrjob_errors():
            request = ClusterRequest(name, self._tasks, self.scratch, ship, **self.mrjob_options(EpochJob))
            if not self._builds_source:
                return request.parameters([])
            if not request.has_python_311():
                raise ValueError("releases before emr-7.1.0 have no Python 3.11: take a later one, or give --bundle")
            write_source_archive(source := os.path.join(self.scratch, "source.tar.gz"))
            script = {"Path": ship(str(_HERE / "bootstrap.sh")), "Args": [ship(source), PREFIX, self._bootstrap_log]}
            return request.parameters([{"Name": "build shardtag", "ScriptBootstrapAction": script}])

    @property
    def _bootstrap_log(self) -> str:
        return f"{self.staging}/bootstrap.log"

    def _wait_for_cluster(self) -> None:
        if self._cluster.is_ours:
            request = self._request(self._upload)
            self._cluster.start(request)
            if logs := request.get("LogUri"):
                self._remains.append(f"the cluster's logs, in {logs.rstrip('/')}/{self._cluster.id}/")
        try:
            self._cluster.wait_until_ready()
        except ClusterEnded as error:
            if lines := self._read_log(self._bootstrap_log).splitlines()[-BOOTSTRAP_LOG_LINES:]:
                raise ShardtagError(
                    "\n  ".join([f"{error}\nThe bootstrap could not build shardtag:", *lines])
                ) from None
            raise
        self._is_ready = True

    def submit(self, title: str, arguments: list[str]) -> None:
        if not self._is_ready:
            self._wait_for_cluster()
        step_log = self.new_uri("step.log")
        try:
            self._cluster.run_step(
                title[:LONGEST_NAME], ["bash", "-c", self._step_script, "step", step_log, *arguments]
            )
        except StepFailed as error:
            raise explain_failure(title, f"{error}\n{self._read_log(step_log)}") from None
        # Otherwise S3 would hold every epoch's weights until the end.
        for path in [path for path in self._shipped if path.startswith(self.scratch)]:
            self.discard(self._shipped.pop(path))

    @cached_property
    def _step_script(self) -> str:
        """Without its comments: all the arguments of a step share 10,240 characters."""
        return re.sub(r"(?m)^\s*#.*\n", "", (_HERE / "step.sh").read_text())

    def _read_log(self, uri: str) -> str:
        return self.files.read(uri).decode(errors="replace") if self.storage.expand(uri) else ""

    def close(self) -> None:
        try:
            self._cluster.close()
        finally:
            super().close()
        if bundle := vars(self).get("_bundle"):
            self._remains.append(f"the bundle {bundle}")
        if self._remains or self._is_ready:
            log.info("left in S3, besides any checkpoint: %s", "; ".join(self._remains) or "nothing")
