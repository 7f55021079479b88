"""The base of the runners that do the work as MRJobs. Subclasses say only where files go and how a step is run."""

import itertools
import logging
import math
import os
import shutil
import tempfile
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from shardtag.corpus.faults import Bad
from shardtag.corpus.sources import Source
from shardtag.errors import ShardtagError
from shardtag.jobs.core.map_and_mix import Broadcast, MixedBlock
from shardtag.jobs.core.pool import map_stream
from shardtag.jobs.core.sharding import Deal
from shardtag.jobs.count import BLOCKS, CountJob
from shardtag.jobs.epoch import EpochJob
from shardtag.jobs.eval import EvalJob
from shardtag.jobs.predict import PredictJob
from shardtag.jobs.prepare import Plan, PrepareJob
from shardtag.jobs.runners.base import Corpus, Runner
from shardtag.jobs.runners.mrjob_adapter import MrjobOptions, mrjob_errors, runner_keywords
from shardtag.jobs.worker.job import Job
from shardtag.jobs.worker.manifest import manifest_record
from shardtag.jobs.worker.wire import read_output, write_records
from shardtag.learning.classes.census import Census
from shardtag.learning.classes.counts import Counts, total
from shardtag.learning.own_rules import rule_files
from shardtag.storage.files import is_remote
from shardtag.storage.local import Bytes
from shardtag.tasks.container import pack
from shardtag.tasks.model import StoredModel
from shardtag.tasks.stages import Chunk
from shardtag.tasks.stats import CorpusStats
from shardtag.tasks.task import Task

# Having no mrjob.conf is normal, and not worth a warning in every epoch.
logging.getLogger("mrjob.conf").addFilter(lambda record: not record.getMessage().startswith("No configs"))

INPUT_BYTES_PER_REDUCER = 64 << 20
COUNTS_BYTES = 100 << 20  # about what a mapper counts in a large file
SHARD_BLOCKS_PER_REDUCER = 128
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

    @property
    def job_name(self) -> str:
        return f"{self.job.__module__}:{self.job.__name__}"


class JobRunner(Runner):
    """A runner whose handle on the shards is a list of paths or URIs, which are the input of an EpochJob."""

    @abstractmethod
    def run(self, step: Step, directory: str) -> None:
        """Run a step, and leave its output in `directory`/output."""

    @abstractmethod
    def make_shards(self, step: Step, directory: str) -> list[str]:
        """Run the step that deals out shards, and return the handle on them."""

    def stage(self, paths: list[str]) -> list[str]:
        """Put local files of one directory, which holds no others, where tasks can read them."""
        return paths

    def read_corpus(self, task: Task, sources: Sequence[Source]) -> Corpus:
        if any(is_remote(source.name) for source in sources):
            return RemoteCorpus(self, task, sources)
        return super().read_corpus(task, sources)

    def store_shards(self, shards: Iterable[Iterable[Chunk]]) -> list[str]:
        directory = tempfile.mkdtemp(dir=self.scratch)

        def store(numbered: tuple[int, Iterable[Chunk]]) -> str:
            shard, chunks = numbered
            path = os.path.join(directory, shard_name(shard))
            write_records(path, ((str(shard), chunk) for chunk in chunks))
            return path

        return self.stage(list(map_stream(store, enumerate(shards), self.cores)))

    def epoch(self, broadcast: Broadcast, shards: list[str]) -> Iterable[MixedBlock]:
        wanted = math.ceil(broadcast.shards * broadcast.blocks / SHARD_BLOCKS_PER_REDUCER)
        reducers = min(wanted, broadcast.blocks, MOST_REDUCERS)
        files = {"broadcast": broadcast.pack()}
        modules = rule_files(broadcast.options.mixing)
        step = Step(EpochJob, broadcast.title, shards, files, reducers, broadcast.data_bytes, modules=modules)
        return list(map(MixedBlock.from_record, self.results(step)))

    def apply(self, model: StoredModel, sources: Sequence[Source], gold: bool) -> Iterator[tuple[Any, Bad]]:
        job, name = (EvalJob, "eval") if gold else (PredictJob, "predict")
        reducers = prediction_reducers(sources)
        self.expect_tasks(reducers)
        size = sum(table.nbytes for table in model.tables.values())
        files = {"model": model.pack(), "settings": pack("settings", asdict(model.task.settings))}
        return self.results(Step(job, name, self.manifest(sources), files, reducers, size))

    def count(self, census: Census, sources: Sequence[Source]) -> Counts:
        reducers = min(prediction_reducers(sources), BLOCKS)
        files = {"census": pack("census", {"words": census.words, "neighbours": census.neighbours})}
        blocks = list(self.results(Step(CountJob, "count", self.manifest(sources), files, reducers, COUNTS_BYTES)))
        if [files for files, _ in blocks] != [len(sources)] * BLOCKS:
            raise ShardtagError(f"counting failed: not all of the {len(sources)} files reported exactly once")
        return total(Counts(**record) for _, record in blocks)

    def results(self, step: Step) -> Iterator[Any]:
        """Run a step, and give the values of its output in the order of their keys."""
        # A fresh directory each time: mrjob would mix stale output in with the new.
        with tempfile.TemporaryDirectory(dir=self.scratch, ignore_cleanup_errors=True) as directory:
            self.run(step, directory)
            yield from (value for _, value in read_output(os.path.join(directory, "output")))

    def manifest(self, sources: Sequence[Source]) -> list[str]:
        """The input of a ManifestJob over these files."""
        path = os.path.join(tempfile.mkdtemp(dir=self.scratch), "manifest")
        write_records(path, [manifest_record(i, source, self.publish(source)) for i, source in enumerate(sources)])
        return self.stage([path])

    def publish(self, source: Source) -> str:
        """Put a user's file where tasks can read it, and say where that is."""
        if is_remote(source.name):
            return source.name
        name = "input.gz" if source.name.endswith(".gz") else "input"
        path = os.path.join(tempfile.mkdtemp(dir=self.scratch), name)
        if os.path.isfile(source.name) and not source.name.startswith("/dev/"):
            os.symlink(os.path.abspath(source.name), path)
        else:
            with source.open() as stream, open(path, "wb") as copy:
                shutil.copyfileobj(stream, copy)
        return self.stage([path])[0]

    def mrjob_keywords(self, job_class: type[Job] = EpochJob) -> MrjobOptions:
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
            return runner_keywords(job)

    def step_keywords(self, step: Step, directory: str) -> MrjobOptions:
        """The keywords for one step, whose files are written to `directory`."""
        keywords = self.mrjob_keywords(step.job)
        for name, pieces in step.files.items():
            path = os.path.join(directory, name)
            with open(path, "wb") as file:
                file.writelines(pieces)
            # Not through the arguments, where a "#" in the path would be misread.
            keywords["extra_args"] += [f"--{name}", {"type": "file", "path": path, "name": name}]
        modules = [shutil.copy(path, directory) for path in step.modules]
        return {**keywords, "input_paths": step.inputs, "upload_files": [*(keywords["upload_files"] or []), *modules]}


def shard_name(shard: int) -> str:
    return f"part-{shard:05d}.gz"


def prediction_reducers(sources: Sequence[Source]) -> int:
    """How many reducers it takes to apply a model to these files."""
    return min(sum(source.size for source in sources) // INPUT_BYTES_PER_REDUCER + 1, MOST_REDUCERS)


class RemoteCorpus:
    """A corpus that PrepareJob reads, so that it never passes through the driver."""

    def __init__(self, runner: JobRunner, task: Task, sources: Sequence[Source]) -> None:
        self._runner = runner
        self._manifest = runner.manifest(sources)
        self._bytes = sum(source.size for source in sources)
        self.stats = CorpusStats()
        plan = Plan(task.options, task.settings.max_bad)
        for record in runner.results(Step(PrepareJob, "survey", self._manifest, {"plan": plan.pack()}, reducers=1)):
            self.stats.add(CorpusStats.from_record(record))
        if len(self.stats.files) != len(sources):
            raise ShardtagError(f"counting failed: {len(self.stats.files)} of {len(sources)} files reported")

    def shard(self, task: Task, deal: Deal) -> list[str]:
        first_ordinals = list(itertools.accumulate((file.examples for file in self.stats.files), initial=0))
        plan = Plan(task.options, task.settings.max_bad, task.labels, deal, first_ordinals)
        size = self._bytes // deal.shards
        step = Step(PrepareJob, "prepare", self._manifest, {"plan": plan.pack()}, deal.shards, size, makes_shards=True)
        with tempfile.TemporaryDirectory(dir=self._runner.scratch) as directory:
            return self._runner.make_shards(step, directory)
