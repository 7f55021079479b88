"""What Hadoop and EMR share: staging, our job settings, and the arguments of a streaming job."""

import itertools
import logging
import os
import re
import uuid
from abc import abstractmethod
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from typing import Any, ClassVar

from shardtag.errors import ShardtagError
from shardtag.jobs import launcher
from shardtag.jobs.bundle.archive import BUNDLE_PYTHON, ensure_bundle
from shardtag.jobs.runners.base import Resources
from shardtag.jobs.runners.job_runner import JobRunner, Step, mrjob_errors
from shardtag.storage.files import Storage, is_remote
from shardtag.version import build_id

log = logging.getLogger(__name__)

HEAP_MB = 400  # the JVM beside each task only moves records of about 1 MB
BASE_MB = 1024
MEMORY_PER_DATA = 8

_NOISE = re.compile(r"^(at |\.\.\. |\|- )|=\d+$|Job not successful")  # stacks, process trees and counters
_TELLING = re.compile(r"ERROR|Error|Exception|[Kk]illed|KILLED|failed with|beyond")
_ADVICE = [
    (
        r"beyond .* memory limit|(?:[Ee]xit code(?: is)?|with code) 137|OutOfMemoryError",
        "A container was killed, most likely for its memory: raise mapreduce.map.memory.mb and"
        " mapreduce.reduce.memory.mb with `-- -D`. A training goes on with --resume.",
    ),
    (r"with code 12[67]\b|Cannot run program", "The nodes cannot run Python: check python_bin, or use a bundle."),
    (r"state KILLED", "Someone killed it. A training goes on with --resume."),
    (r"state FAILED", "Its tasks' logs say more. A training goes on with --resume."),
]


class StreamingArguments:
    """Mixed into one of mrjob's cluster runners, which then only reads options and words the job.

    Its own way to run a job costs 18 client calls on Hadoop, and ten minutes of sleep on EMR.
    """

    _opts: dict[str, Any]
    _input_paths: list[str]
    ship: Callable[[str], str]
    our_jobconf: dict[str, object]

    def streaming_arguments(self: Any) -> list[str]:
        self._create_dir_archives()
        self._create_setup_wrapper_scripts()
        return list(self._hadoop_streaming_jar_args(0))

    def get_hadoop_version(self) -> str:
        # It only chooses the names of settings, which have not changed since 2.0.
        return "3.0.0"

    def _bootstrap_mrjob(self) -> bool:
        return False

    def _jobconf_for_step(self, step_num: int) -> dict[str, object]:
        return {**self.our_jobconf, **super()._jobconf_for_step(step_num)}  # type: ignore[misc]

    def _dest_in_wd_mirror(self, path: str, name: str) -> str:
        return path if is_remote(path) else self.ship(path)

    def _step_input_uris(self, step_num: int) -> list[str]:
        # Hadoop takes each as a list of globs, and has no escape for a comma. Our names are unique without these.
        return [re.sub(r"[,\\*\[\]{}]", "?", uri) for uri in self._input_paths]


class ClusterRunner(JobRunner):
    mrjob_class: ClassVar[type[Any]]  # with StreamingArguments

    def __init__(self, resources: Resources) -> None:
        super().__init__(resources)
        self._run_id = uuid.uuid4().hex[:8]
        self._numbers = itertools.count(1)
        self._staged = False
        self._cleaner = ThreadPoolExecutor(1)

    @property
    @abstractmethod
    def home(self) -> str:
        """A URI under which the user's runs may keep files."""

    @abstractmethod
    def ship(self, path: str) -> str:
        """A URI under which a job can take a local file in its -files or -archives."""

    @abstractmethod
    def submit(self, title: str, arguments: list[str]) -> None:
        """Run a streaming job to its end. If this is interrupted, the job must end too."""

    @abstractmethod
    def installed_python(self) -> list[str] | None:
        """The Python on the nodes that has shardtag, or None if they need a bundle."""

    @property
    def staging(self) -> str:
        return self.remote_scratch or f"{self.home}/run-{self._run_id}"

    @property
    def storage(self) -> Storage:
        return self.files.storage(self.staging)

    def new_uri(self, name: str) -> str:
        """Never used before, since nodes cache files by their URI."""
        self._staged = True
        return f"{self.staging}/{next(self._numbers):04d}-{name}"

    def stage(self, paths: list[str]) -> list[str]:
        uri = self.new_uri("input")
        self.storage.upload(os.path.dirname(paths[0]), uri)
        return [f"{uri}/{os.path.basename(paths[0])}" if len(paths) == 1 else uri]

    def run(self, step: Step, directory: str) -> None:
        output = self._run_remotely(step, directory)
        self.storage.download(output, os.path.join(directory, "output"))
        self.discard(output)

    def make_shards(self, step: Step, directory: str) -> list[str]:
        return [self._run_remotely(step, directory)]

    def discard(self, uri: str) -> None:
        """Delete something staged, without waiting. What fails to go now goes at the end."""
        self._cleaner.submit(self.storage.remove, [uri])

    def _run_remotely(self, step: Step, directory: str) -> str:
        output, title = self.new_uri("output"), f"shardtag {self.name} {self._run_id} {step.name}"
        options = self.step_options(step, directory)
        options.update(mr_job_script=launcher.__file__, output_dir=output)
        python = None if self.resources.bundle else self.installed_python()
        if python is None:
            options["upload_archives"] = [*(options["upload_archives"] or []), f"{self._bundle}#bundle"]
        options["task_python_bin"] = python or ["sh", f"bundle/{BUNDLE_PYTHON}"]
        job = f"{step.job.__module__}:{step.job.__name__}"
        options["extra_args"] = [*options["extra_args"], f"--launch={build_id()},{job}"]
        with mrjob_errors():
            runner = self.mrjob_class(**options)
            runner._local_tmp_dir = directory
            runner.ship, runner.our_jobconf = self.ship, _jobconf(step, title)
            runner._opts["cmdenv"] = {**self.task_environment(), **runner._opts["cmdenv"]}
            runner._opts["jobconf"] = {**runner._opts["jobconf"], **_fixed_jobconf(step)}
            arguments = runner.streaming_arguments()
        self.submit(title, arguments)
        return output

    def task_environment(self) -> dict[str, str]:
        # The `hadoop` command that a mapper may start shares its container.
        return {"OPENBLAS_NUM_THREADS": "1", "HADOOP_CLIENT_OPTS": "-Xmx256m"}

    @cached_property
    def _bundle(self) -> str:
        """The bundle's URI. Its name holds its hash, so one upload serves every later run."""
        if self.resources.bundle and is_remote(self.resources.bundle):
            if not self.resources.bundle.endswith((".tar.gz", ".tgz")):
                raise ShardtagError(f"YARN would not unpack {self.resources.bundle}: its name must end in .tar.gz")
            return self.resources.bundle
        path, name = ensure_bundle(self.resources.bundle)
        uri = f"{self.home}/bundles/{name}"
        if not self.files.storage(uri).expand(uri):
            log.info("uploading the bundle to %s", uri)
            self.files.storage(uri).upload(path, uri)
        return uri

    def close(self) -> None:
        self._cleaner.shutdown(cancel_futures=True)
        if self._staged:
            try:
                self.storage.remove([self.staging])
            except ShardtagError as error:
                log.warning("%s is left behind: %s", self.staging, error)


def plain_name(path: str) -> str:
    """A file's name, with nothing that Hadoop would take for a glob, a list or a fragment."""
    return re.sub(r"[^\w.-]", "_", os.path.basename(path), flags=re.ASCII).lstrip("._") or "file"


def _jobconf(step: Step, title: str) -> dict[str, object]:
    megabytes = BASE_MB + 256 * -(-MEMORY_PER_DATA * step.data_bytes // (256 << 20))
    jobconf: dict[str, object] = {
        "mapreduce.job.name": title,
        "mapreduce.job.reduces": step.reducers,
        # Reducers that start early only take containers from the mappers that they wait for.
        "mapreduce.job.reduce.slowstart.completedmaps": 1,
        "mapreduce.client.completion.pollinterval": 250,
        "mapreduce.client.progressmonitor.pollinterval": 250,
        "mapreduce.task.io.sort.mb": 100,
    }
    for kind in ("map", "reduce"):
        jobconf[f"mapreduce.{kind}.memory.mb"] = megabytes
        jobconf[f"mapreduce.{kind}.java.opts"] = f"-Xmx{HEAP_MB}m"
        jobconf[f"mapreduce.{kind}.speculative"] = "false"
    return jobconf


def _fixed_jobconf(step: Step) -> dict[str, object]:
    """The form of a job's output, which is no user's to change."""
    return {
        # A shard must stay whole, and gzip is the one way to say so that every input format heeds.
        "mapreduce.output.fileoutputformat.compress": str(step.makes_shards).lower(),
        "mapreduce.output.fileoutputformat.compress.codec": "org.apache.hadoop.io.compress.GzipCodec",
        **({"mapreduce.job.reduces": step.reducers} if step.makes_shards else {}),
    }


def explain_failure(title: str, diagnostics: str) -> ShardtagError:
    """The error for a failed job, from what its client printed."""
    lines = [line.strip() for line in diagnostics.splitlines()]
    lines = [line for line in lines if line and not _NOISE.search(line)]
    telling = [line for line in lines if _TELLING.search(line)] or lines
    advice = next((advice for pattern, advice in _ADVICE if re.search(pattern, diagnostics)), "")
    cause = "\n".join(f"  {line[:400]}" for line in list(dict.fromkeys(telling))[-6:])
    return ShardtagError(f"the job {title!r} failed. {advice}".rstrip() + f"\n{cause}")
