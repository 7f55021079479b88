"""The work as mrjob steps. Subclasses say only where files go and how one step is run."""

import itertools
import logging
import os
import shutil
import tempfile
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from typing import Any

from yaml import YAMLError

from shardtag.corpus.faults import Bad
from shardtag.corpus.sources import Source
from shardtag.errors import ShardtagError
from shardtag.jobs.base import Job
from shardtag.jobs.epoch import EpochJob
from shardtag.jobs.eval import EvalJob
from shardtag.jobs.manifest import manifest_entry
from shardtag.jobs.predict import PredictJob
from shardtag.jobs.prepare import PrepareJob
from shardtag.jobs.runners.base import Corpus, Runner
from shardtag.jobs.sharding import Deal
from shardtag.jobs.shards import SpooledCorpus
from shardtag.jobs.step import Broadcast, MixedBlock
from shardtag.jobs.wire import read_output, write_records
from shardtag.learning.own_rules import rule_files
from shardtag.storage.files import is_remote
from shardtag.tasks.container import Bytes, pack
from shardtag.tasks.model import StoredModel
from shardtag.tasks.survey import Survey
from shardtag.tasks.task import Task

# Having no mrjob.conf is normal, and not worth a warning in every epoch.
logging.getLogger("mrjob.conf").addFilter(lambda record: not record.getMessage().startswith("No configs"))

INPUT_BYTES_PER_REDUCER = 64 << 20
MOST_REDUCERS = 200  # by default; the driver opens all their outputs at once


@dataclass(frozen=True)
class Step:
    """One run of a job."""

    job: type[Job]
    name: str
    inputs: list[str]
    files: dict[str, list[Bytes]]  # the content of each of the job's file options
    reducers: int  # how many suit a cluster, unless the user says otherwise
    data_bytes: int = 0  # the size of what a task holds in memory, as it is stored
    makes_shards: bool = False
    modules: Sequence[str] = ()  # files of the user's Python that tasks import


class JobRunner(Runner):
    @abstractmethod
    def run(self, step: Step, directory: str) -> None:
        """Run a step, and leave its output in `directory`/output."""

    @abstractmethod
    def make_shards(self, step: Step, directory: str) -> list[str]:
        """Run the step that deals out shards, and return the inputs of an epoch."""

    @abstractmethod
    def stage(self, paths: list[str]) -> list[str]:
        """Put local files of one directory, which holds no others, where tasks can read them."""

    def publish(self, source: Source) -> str:
        """Where tasks can read a user's file."""
        if is_remote(source.name):
            return source.name
        path = os.path.join(tempfile.mkdtemp(dir=self.scratch), "input" + ".gz" * source.name.endswith(".gz"))
        if os.path.isfile(source.name) and not source.name.startswith("/dev/"):
            os.symlink(os.path.abspath(source.name), path)
        else:
            with source.open() as stream, open(path, "wb") as copy:
                shutil.copyfileobj(stream, copy)
        return self.stage([path])[0]

    def mrjob_options(self, job_class: type[Job]) -> dict[str, Any]:
        """The keywords for one of mrjob's runners. The user's own options come last, and win."""
        resources = self.resources
        args = [f"--runner={resources.runner}", "--no-check-input-paths"]
        args += [f"--conf-path={path}" for path in resources.conf_paths]
        flags = {
            "--num-cores=": resources.cores,
            "--cluster-id=": resources.cluster_id,
            "--jobconf=mapreduce.job.reduces=": resources.reducers,
            "--jobconf=mapreduce.job.queuename=": resources.queue,
        }
        args += [f"{flag}{value}" for flag, value in flags.items() if value]
        with mrjob_errors():
            job = job_class([*args, *resources.mrjob_args])
            if job.options.args:
                raise ValueError(f"unexpected {job.options.args[0]!r}")
            options: dict[str, Any] = job._runner_kwargs()
        return options

    def step_options(self, step: Step, directory: str) -> dict[str, Any]:
        options = self.mrjob_options(step.job)
        for name, pieces in step.files.items():
            with open(path := os.path.join(directory, name), "wb") as file:
                file.writelines(pieces)
            # Not through the arguments, where a "#" in the path would be misread.
            options["extra_args"] += [f"--{name}", {"type": "file", "path": path, "name": name}]
        modules = [shutil.copy(path, directory) for path in step.modules]
        return {**options, "input_paths": step.inputs, "upload_files": [*(options["upload_files"] or []), *modules]}

    def results(self, step: Step) -> Iterator[Any]:
        # A fresh directory each time: mrjob would mix stale output in with the new.
        with tempfile.TemporaryDirectory(dir=self.scratch, ignore_cleanup_errors=True) as directory:
            self.run(step, directory)
            yield from (value for _, value in read_output(os.path.join(directory, "output")))

    def manifest(self, sources: Sequence[Source]) -> list[str]:
        path = os.path.join(tempfile.mkdtemp(dir=self.scratch), "manifest")
        write_records(path, [manifest_entry(i, source, self.publish(source)) for i, source in enumerate(sources)])
        return self.stage([path])

    def read_corpus(self, task: Task, sources: Sequence[Source]) -> Corpus:
        if any(is_remote(source.name) for source in sources):
            return self.survey(task, sources)
        return SpooledCorpus(task, sources, self.scratch, self.stage)

    def survey(self, task: Task, sources: Sequence[Source]) -> Corpus:
        return _RemoteCorpus(self, task, sources)

    def epoch(self, broadcast: Broadcast, inputs: list[str]) -> Iterable[MixedBlock]:
        reducers = min(-(-broadcast.shards * broadcast.blocks // 128), broadcast.blocks, MOST_REDUCERS)
        files, modules = {"broadcast": broadcast.pack()}, rule_files(broadcast.options.mixing)
        step = Step(EpochJob, broadcast.title, inputs, files, reducers, broadcast.data_bytes, modules=modules)
        return list(itertools.starmap(MixedBlock, self.results(step)))

    def apply(self, model: StoredModel, sources: Sequence[Source], gold: bool) -> Iterator[tuple[Any, Bad]]:
        job, name = (EvalJob, "eval") if gold else (PredictJob, "predict")
        self.expect_tasks(appliers(sources))
        size = sum(table.nbytes for table in model.tables.values())
        files = {"model": model.pack(), "settings": pack("settings", asdict(model.task.settings))}
        return self.results(Step(job, name, self.manifest(sources), files, appliers(sources), size))


def appliers(sources: Sequence[Source]) -> int:
    """How many reducers it takes to apply a model to these files."""
    return min(sum(source.size for source in sources) // INPUT_BYTES_PER_REDUCER + 1, MOST_REDUCERS)


class _RemoteCorpus:
    """A corpus that never passes through the driver."""

    def __init__(self, runner: JobRunner, task: Task, sources: Sequence[Source]) -> None:
        self._runner, self._manifest = runner, runner.manifest(sources)
        self._bytes = sum(source.size for source in sources)
        self.survey = Survey()
        plan = pack("plan", {"options": asdict(task.options), "max_bad": task.settings.max_bad})
        for record in runner.results(Step(PrepareJob, "survey", self._manifest, {"plan": plan}, 1)):
            self.survey.add(Survey.from_record(record))
        if len(self.survey.file_sizes) != len(sources):
            raise ShardtagError(f"the survey failed: {len(self.survey.file_sizes)} of {len(sources)} files reported")

    def shard(self, task: Task, deal: Deal) -> list[str]:
        plan = {
            "options": asdict(task.options),
            "inventory": task.inventory,
            "max_bad": task.settings.max_bad,
            "deal": deal,
            "first_ordinals": list(itertools.accumulate(self.survey.file_sizes, initial=0)),
        }
        files, size = {"plan": pack("plan", plan)}, self._bytes // deal.shards
        step = Step(PrepareJob, "prepare", self._manifest, files, deal.shards, size, makes_shards=True)
        with tempfile.TemporaryDirectory(dir=self._runner.scratch) as directory:
            return self._runner.make_shards(step, directory)


@contextmanager
def mrjob_errors() -> Iterator[None]:
    try:
        yield
    except (ValueError, OSError, YAMLError) as error:
        raise ShardtagError(f"bad mrjob options: {error}") from None
