"""mrjob's inline and local runners, changed so that tasks stay in our scratch directory and end with us."""

import itertools
import os
import signal
import subprocess
import tempfile
from collections.abc import Callable, Iterable
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from functools import cache, partial
from importlib.machinery import PathFinder
from typing import IO, Any

from mrjob.inline import InlineMRJobRunner
from mrjob.local import LocalMRJobRunner

from shardtag.errors import ShardtagError
from shardtag.jobs.base import ERROR_PREFIX, LIFELINE
from shardtag.jobs.runners.base import available_cores
from shardtag.jobs.runners.job_runner import JobRunner, Step, mrjob_errors
from shardtag.jobs.shards import shard_name
from shardtag.jobs.wire import key_number, read_output, write_records


class _Simulated:
    _opts: dict[str, Any]
    _input_paths: list[str]

    def _input_paths_for_step(self, step_num: int) -> list[str]:
        # Not as globs: a directory's name may hold any character.
        return self._input_paths

    def _num_cores(self) -> int:
        return self._opts["num_cores"] or available_cores()

    def _num_reducers(self, step_num: int) -> float:
        # mrjob ignores the jobconf, and starts twice the number given here.
        return int(self._opts["jobconf"].get("mapreduce.job.reduces") or self._num_cores()) / 2


class _Inline(_Simulated, InlineMRJobRunner):  # type: ignore[misc]
    pass


class _Local(_Simulated, LocalMRJobRunner):  # type: ignore[misc]
    """Threads wait for the tasks, where mrjob has a process pool that would survive a killed driver."""

    @classmethod
    def _default_opts(cls) -> dict[str, Any]:
        return {**super()._default_opts(), "bootstrap_mrjob": False}

    def _run_multiple(self, funcs: Iterable[Callable[[], None]], num_processes: int | None = None) -> None:
        self._lifeline, our_end = os.pipe()
        pool = ThreadPoolExecutor(self._num_cores())
        try:
            for task in wait([pool.submit(func) for func in funcs], return_when=FIRST_EXCEPTION).done:
                task.result()
        finally:
            os.close(our_end)
            pool.shutdown(cancel_futures=True)
            os.close(self._lifeline)

    def _invoke_task_func(self, task_type: str, step_num: int, task_num: int) -> Callable[..., None]:
        return partial(self._run_task, f"{task_type} {task_num}", self._substep_args(step_num, task_type))

    def _run_task(
        self,
        name: str,
        args: list[str],
        stdin: IO[bytes],
        stdout: IO[bytes],
        stderr: IO[bytes],
        directory: str,
        env: dict[str, str],
    ) -> None:
        env = {**_quick_start(), **env, LIFELINE: str(self._lifeline)}
        status = subprocess.call(
            args, stdin=stdin, stdout=stdout, stderr=stderr, cwd=directory, env=env, pass_fds=[self._lifeline]
        )
        if status:
            with open(stderr.name, errors="replace") as log:
                raise ShardtagError(f"{name} failed: {cause_of_failure(log.read(), status)}")


@cache
def _quick_start() -> dict[str, str]:
    # numpy's BLAS is never used, but would start a thread for each core.
    variables = {"OPENBLAS_NUM_THREADS": "1"}
    # mrjob imports distutils, and setuptools' stand-in for that would double a task's start.
    plain = PathFinder.find_spec("distutils")
    if plain and PathFinder.find_spec("spawn", plain.submodule_search_locations):
        variables["SETUPTOOLS_USE_DISTUTILS"] = "stdlib"
    return variables


class SimulatedRunner(JobRunner):
    def stage(self, paths: list[str]) -> list[str]:
        return paths

    def run(self, step: Step, directory: str) -> None:
        options = {**self.step_options(step, directory), "output_dir": os.path.join(directory, "output")}
        with mrjob_errors():
            runner: Any = (_Local if self.resources.runner == "local" else _Inline)(**options)
        runner._local_tmp_dir = directory
        runner.run()

    def make_shards(self, step: Step, directory: str) -> list[str]:
        # These runners give a reducer a range of keys, not one.
        self.run(step, directory)
        folder, paths = tempfile.mkdtemp(dir=self.scratch), []
        for key, records in itertools.groupby(read_output(os.path.join(directory, "output")), lambda r: r[0]):
            paths.append(os.path.join(folder, shard_name(key_number(key))))
            write_records(paths[-1], records)
        return sorted(paths)


def cause_of_failure(stderr: str, status: int) -> str:
    if status < 0:
        advice = ", perhaps for lack of memory" if status == -signal.SIGKILL else ""
        return f"it was killed by {signal.Signals(-status).name}{advice}"
    lines = [line for line in stderr.splitlines() if line.strip() and not line.startswith("reporter:")]
    if lines and lines[-1].startswith(ERROR_PREFIX):
        return lines[-1].removeprefix(ERROR_PREFIX)
    return "\n".join([f"it exited with status {status}", *lines[-20:]])
