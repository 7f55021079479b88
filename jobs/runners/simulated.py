"""mrjob's inline and local runners, changed so that tasks stay in our scratch directory and end with us."""

import itertools
import os
import signal
import tempfile
from collections.abc import Callable, Iterable
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from functools import cache
from importlib.machinery import PathFinder
from typing import IO, ClassVar

from mrjob.inline import InlineMRJobRunner
from mrjob.local import LocalMRJobRunner

from shardtag.errors import ShardtagError
from shardtag.jobs.runners.base import RunnerConfig, available_cores
from shardtag.jobs.runners.fork_servers import ForkServer
from shardtag.jobs.runners.job_runner import Step
from shardtag.jobs.runners.mrjob_adapter import LocalAdapter, MrjobOptions, SimulatedAdapter
from shardtag.jobs.runners.mrjob_runner import MrjobRunner, shard_name
from shardtag.jobs.worker import local_task
from shardtag.jobs.worker.job import NODE_DIRECTORY
from shardtag.jobs.worker.wire import key_number, read_output, write_records
from shardtag.storage.temporary import NO_ROOM


class _MrjobInline(SimulatedAdapter, InlineMRJobRunner):  # type: ignore[misc]
    pass


class _MrjobLocal(LocalAdapter, LocalMRJobRunner):  # type: ignore[misc]
    """Threads wait for the tasks, where mrjob has a process pool that would survive a killed driver."""

    DEFAULTS: ClassVar[MrjobOptions] = {"bootstrap_mrjob": False}

    job_name: str
    idle_servers: list[ForkServer]  # which outlast this step

    def run_tasks(self, tasks: Iterable[Callable[[], None]]) -> None:
        self._lifeline, our_end = os.pipe()
        pool = ThreadPoolExecutor(self.options["num_cores"])
        try:
            running = {pool.submit(task) for task in tasks}
            while running:
                # A signal that comes just before a wait does not end it.
                done, running = wait(running, timeout=1, return_when=FIRST_EXCEPTION)
                for task in done:
                    task.result()
        finally:
            os.close(our_end)
            pool.shutdown(cancel_futures=True)
            os.close(self._lifeline)

    def run_task(
        self,
        name: str,
        args: list[str],
        stdin: IO[bytes],
        out: IO[bytes],
        log: IO[bytes],
        cwd: str,
        env: dict[str, str],
    ) -> None:
        env = {**_quick_start(), **env}
        first_flag = args.index("--step-num=0")
        try:
            server = self.idle_servers.pop()
        except IndexError:
            server = ForkServer(args[:first_flag], cwd, env, log.fileno())
        request = local_task.Request(self.job_name, args[first_flag:], cwd, env)
        status = server.run(request, [stdin.fileno(), out.fileno(), log.fileno(), self._lifeline])
        # A user's setup commands are to run before every task, in its own directory.
        if status or self.options["setup"] or self.options["py_files"]:
            server.close()
        else:
            self.idle_servers.append(server)
        if number := dict(enumerate(NO_ROOM, local_task.NO_ROOM_STATUS)).get(status):
            raise OSError(number, os.strerror(number))
        if status:
            with open(log.name, encoding="utf-8", errors="replace") as file:
                raise ShardtagError(f"{name} failed: {_cause_of_failure(file.read(), status)}")


class InlineRunner(MrjobRunner):
    """Runs the tasks one by one in this process."""

    shares_disk = True

    def run(self, step: Step, directory: str) -> None:
        keywords = self.step_keywords(step, directory)
        keywords.update(mr_job_script=local_task.__file__, output_dir=os.path.join(directory, "output"))
        runner = self.mrjob_runner(step, directory, keywords)
        runner.options["num_cores"] = runner.options["num_cores"] or available_cores()
        runner.options["cmdenv"] = {**runner.options["cmdenv"], NODE_DIRECTORY: directory}
        cores = runner.options["num_cores"] // self.side_by_side(step)
        runner.options["jobconf"] = {"mapreduce.map.cpu.vcores": max(cores, 1), **runner.options["jobconf"]}
        runner.run()

    def mrjob_runner(self, step: Step, directory: str, keywords: MrjobOptions) -> SimulatedAdapter:
        return _MrjobInline(directory, **keywords)

    def side_by_side(self, step: Step) -> int:
        """Return how many of a step's mappers would run at once, if there were cores enough."""
        return 1

    def make_shards(self, step: Step) -> list[str]:
        folder = tempfile.mkdtemp(dir=self.scratch)
        paths = []
        with tempfile.TemporaryDirectory(dir=self.scratch) as directory:
            self.run(step, directory)
            # These runners give a reducer a range of keys, not one.
            records = read_output(os.path.join(directory, "output"))
            for key, shard in itertools.groupby(records, lambda record: record[0]):
                paths.append(os.path.join(folder, shard_name(key_number(key))))
                write_records(paths[-1], shard)
        return sorted(paths)


class LocalRunner(InlineRunner):
    """Runs each task in a process of its own."""

    def __init__(self, config: RunnerConfig) -> None:
        super().__init__(config)
        self._idle_servers: list[ForkServer] = []
        self.cleanup.callback(self._close_servers)

    def _close_servers(self) -> None:
        for server in self._idle_servers:
            server.close()

    def mrjob_runner(self, step: Step, directory: str, keywords: MrjobOptions) -> SimulatedAdapter:
        runner = _MrjobLocal(directory, **keywords)
        runner.job_name, runner.idle_servers = step.job_name, self._idle_servers
        return runner

    def side_by_side(self, step: Step) -> int:
        return step.busy_mappers


@cache
def _quick_start() -> dict[str, str]:
    """Return environment variables that let a task start sooner."""
    # numpy's BLAS is never used, but would start a thread for each core.
    variables = {"OPENBLAS_NUM_THREADS": "1"}
    # mrjob imports distutils, and setuptools' stand-in for that would double a task's start.
    plain = PathFinder.find_spec("distutils")
    if plain and PathFinder.find_spec("spawn", plain.submodule_search_locations):
        variables["SETUPTOOLS_USE_DISTUTILS"] = "stdlib"
    return variables


def _cause_of_failure(stderr: str, status: int) -> str:
    if status < 0:
        advice = ", perhaps for lack of memory" if status == -signal.SIGKILL else ""
        return f"it was killed by {signal.Signals(-status).name}{advice}"
    lines = [line for line in stderr.splitlines() if line.strip() and not line.startswith("reporter:")]
    if lines and lines[-1].startswith(local_task.ERROR_PREFIX):
        return lines[-1].removeprefix(local_task.ERROR_PREFIX)
    return "\n".join([f"it exited with status {status}", *lines[-20:]])
