"""Runs each epoch as an mrjob step."""

import logging
import os
import tempfile
from collections.abc import Iterable, Iterator
from typing import Any

from yaml import YAMLError

from shardtag.corpus.errors import ShardtagError
from shardtag.jobs.base import Job
from shardtag.jobs.epoch import EpochJob
from shardtag.jobs.runner import Runner
from shardtag.jobs.simulated import InlineRunner, LocalRunner
from shardtag.jobs.step import Broadcast, MixedBlock
from shardtag.jobs.wire import read_records

# Having no mrjob.conf is normal, and not worth a warning in every epoch.
logging.getLogger("mrjob.conf").addFilter(lambda record: not record.getMessage().startswith("No configs"))


class JobRunner(Runner):
    def epoch(self, broadcast: Broadcast, shard_paths: list[str]) -> Iterable[MixedBlock]:
        # A fresh directory each time: mrjob would mix stale output in with the new.
        with tempfile.TemporaryDirectory(dir=self.scratch, ignore_cleanup_errors=True) as directory:
            path = os.path.join(directory, "broadcast")
            with open(path, "wb") as file:
                file.writelines(broadcast.pack())
            args = [f"--shards={broadcast.shards}"]
            args += [f"--mixing={broadcast.options.mixing}", *shard_paths]
            return [MixedBlock(*value) for _, value in self._run(EpochJob, args, path, directory)]

    def _run(self, job_class: type[Job], args: list[str], broadcast: str, directory: str) -> Iterator[tuple[str, Any]]:
        resources = self.resources
        output = os.path.join(directory, "output")
        args = [*args, f"--runner={resources.runner}", f"--output-dir={output}", "--no-check-input-paths"]
        args += [f"--conf-path={path}" for path in resources.conf_paths]
        if resources.cores:
            args.append(f"--num-cores={resources.cores}")
        if resources.reducers:
            args.append(f"--jobconf=mapreduce.job.reduces={resources.reducers}")
        try:
            job = job_class([*args, *resources.mrjob_args])
            options = job._runner_kwargs()
            options["extra_args"] += ["--broadcast", {"type": "file", "path": broadcast, "name": "broadcast"}]
            runner: Any = {"inline": InlineRunner, "local": LocalRunner}[resources.runner](**options)
        except (ValueError, OSError, YAMLError) as error:
            raise ShardtagError(f"bad mrjob options: {error}") from None
        runner._local_tmp_dir = directory
        runner.run()
        for name in os.listdir(output):
            yield from read_records(os.path.join(output, name))
