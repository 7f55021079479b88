"""A whole training: check everything that can be checked, prepare the shards, drive, and save."""

import logging
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, field

from shardtag.corpus.errors import ShardtagError
from shardtag.corpus.sources import Source
from shardtag.jobs.checkpoint import Checkpoint, Identity
from shardtag.jobs.driver import Driver
from shardtag.jobs.progress import Progress
from shardtag.jobs.runner import Resources
from shardtag.jobs.runners import start_runner
from shardtag.jobs.sharding import default_shards
from shardtag.jobs.shards import SpooledCorpus
from shardtag.jobs.stopping import Limits
from shardtag.jobs.survey import Survey, read_examples
from shardtag.jobs.work_dir import WorkDir
from shardtag.learning.averaging import starting_weights
from shardtag.tasks.files import check_writable, refuse_overwriting, write_file
from shardtag.tasks.model import Model
from shardtag.tasks.options import Options
from shardtag.tasks.registry import make_task
from shardtag.tasks.task import Example, Task

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Training:
    options: Options
    sources: Sequence[Source]
    output: str
    dev: Sequence[Source] = ()
    shards: int | None = None
    limits: Limits = field(default_factory=Limits)
    resources: Resources = field(default_factory=Resources)
    work_dir: str | None = None
    resume: bool = False
    history: str | None = None

    def run(self) -> Model:
        inputs = [source.name for source in (*self.sources, *self.dev)]
        check_writable(self.output)
        refuse_overwriting(self.output, inputs)
        if self.history:
            check_writable(self.history)
            refuse_overwriting(self.history, [*inputs, self.output])
        with closing(WorkDir(self.work_dir or f"{self.output}.work")) as work:
            model = self._train(work, self._stored_state(work))
            write_file(self.output, model.pack(), work.scratch)
            if self.work_dir is None:
                work.remove()
        log.info("saved %s", self.output)
        return model

    def _stored_state(self, work: WorkDir) -> Checkpoint | None:
        if not work.has_checkpoint():
            if self.resume:
                log.info("no checkpoint in %s: starting afresh", work.path)
            return None
        if not self.resume:
            raise ShardtagError(f"{work.path} holds a checkpoint: add --resume to go on from it, or delete it")
        return Checkpoint.unpack(*work.read_checkpoint())

    def _train(self, work: WorkDir, state: Checkpoint | None) -> Model:
        with start_runner(self.resources, work.scratch) as runner:
            reader = make_task(self.options)
            corpus = SpooledCorpus(reader, self.sources, work.scratch)
            survey = _not_empty(corpus.survey, self.sources)
            task = make_task(self.options, reader.take_stock(survey.labels, survey.formats))
            dev, dev_fingerprint = self._read_dev(task)
            shards = self._shard_count(survey)
            log.info(f"{survey.examples:,} sentences, {survey.tokens:,} tokens, {shards} shards")
            identity = Identity(self.options, task.inventory, shards, survey.fingerprint, dev_fingerprint)
            if state is None:
                state = Checkpoint(identity, starting_weights(self.options.average))
            else:
                identity.check_resumes(state.identity, work.path)
                log.info("resuming after %d epochs", len(state.history))
            corpus.write_shards(task, shards, work.new_shard_directory())
            with Progress(state.history, self.limits.epochs, task.headline, self.history) as progress:
                return Driver(task, survey, dev, runner, work, progress).run(state, self.limits)

    def _read_dev(self, task: Task) -> tuple[list[Example] | None, str | None]:
        if not self.dev:
            return None, None
        survey = Survey()
        dev: list[Example] = []
        for format, examples in read_examples(task, self.dev):
            survey.take_in(task, format, examples)
            dev += examples
        return dev, _not_empty(survey, self.dev).fingerprint

    def _shard_count(self, survey: Survey) -> int:
        wanted = self.shards or default_shards(survey.tokens)
        if wanted > survey.examples:
            log.warning("using %d shards, not %d: each needs a sentence", survey.examples, wanted)
        return min(wanted, survey.examples)


def _not_empty(survey: Survey, sources: Sequence[Source]) -> Survey:
    if not survey.examples:
        raise ShardtagError(f"{', '.join(source.name for source in sources)}: empty: there are no sentences")
    return survey
