"""A whole training: check everything that can be checked, prepare the shards, drive, and save."""

import logging
import os
from collections.abc import Sequence
from dataclasses import dataclass, field

from shardtag.corpus.cells import Cells
from shardtag.corpus.sources import Source
from shardtag.errors import ShardtagError
from shardtag.jobs.runners.base import Runner
from shardtag.jobs.sharding import Deal, guess_shards
from shardtag.learning.averaging import starting_weights
from shardtag.learning.own_rules import find_rule
from shardtag.storage.local import refuse_overwriting
from shardtag.tasks.container import starts_as_ours
from shardtag.tasks.model import StoredModel
from shardtag.tasks.options import Options
from shardtag.tasks.registry import make_reader
from shardtag.tasks.survey import Survey, read_whole
from shardtag.tasks.task import Task
from shardtag.training.checkpoint import Checkpoint, Identity
from shardtag.training.driver import Driver
from shardtag.training.progress import Progress, check_history_path
from shardtag.training.stopping import Limits
from shardtag.training.work_dir import WorkDir, open_work_dir

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Training:
    options: Options
    sources: Sequence[Source]
    output: str
    dev: Sequence[Source] = ()
    shards: int | None = None
    limits: Limits = field(default_factory=Limits)
    work_dir: str | None = None
    resume: bool = False
    history: str | None = None
    init: StoredModel | None = None
    max_bad: int = 0

    def run(self, runner: Runner) -> StoredModel:
        find_rule(self.options.mixing)  # fails now if it cannot be found
        inputs = [source.name for source in (*self.sources, *self.dev)]
        refuse_overwriting(self.output, [*inputs, *filter(None, [self.work_dir])])
        runner.files.check_writable(self.output)
        # A model may take the place of another, but `-o corpus/*` must not cost a file of the corpus.
        if runner.files.is_file(self.output) and not starts_as_ours(runner.files.read(self.output, most=100)):
            advice = "delete it, or name another"
            raise ShardtagError(f"cannot write {self.output}: it exists and is no shardtag model; {advice}")
        if self.history:
            refuse_overwriting(self.history, [*inputs, self.output])
            check_history_path(self.history)
        self._announce_files()
        with open_work_dir(self.work_dir or runner.default_work_dir(self.output), runner.files) as work:
            with runner.begun(os.path.basename(self.output), work.scratch, work.remote_scratch):
                runner.expect_tasks(self.shards or guess_shards(self.sources))
                model = self._train(runner, work, self._stored_state(work))
            with runner.files.replacing(self.output, work.scratch) as file:
                file.writelines(model.pack())
            if self.work_dir is None:
                work.remove_checkpoint()
        log.info("saved %s", self.output)
        return model

    def _announce_files(self) -> None:
        """A shell expands `--dev dev/*` to one dev file, and the rest to training files."""
        names = [source.name for source in self.sources]
        if len(names) > 1:
            log.info(
                "training on %d files: %s",
                len(names),
                ", ".join(names[:3] + ["..."] * (len(names) > 4) + names[3:][-1:]),
            )
        learnt = set(map(os.path.realpath, names))
        for source in self.dev:
            if os.path.realpath(source.name) in learnt:
                log.warning("%s is both dev and training data, so its scores will flatter", source.name)

    def _stored_state(self, work: WorkDir) -> Checkpoint | None:
        if not work.has_checkpoint():
            if self.resume:
                log.info("no checkpoint in %s: starting afresh", work.path)
            return None
        if not self.resume:
            raise ShardtagError(f"{work.path} holds a checkpoint: add --resume to go on from it, or delete it")
        return Checkpoint.unpack(*work.read_checkpoint())

    def _train(self, runner: Runner, work: WorkDir, state: Checkpoint | None) -> StoredModel:
        reader = make_reader(self.options, max_bad=self.max_bad)
        corpus = runner.read_corpus(reader, self.sources)
        survey = corpus.survey.checked(reader, self.sources)
        inventory = reader.take_stock(survey.labels, survey.formats)
        inventory = reader.widened(self.init.inventory, inventory) if self.init else inventory
        task = make_reader(self.options, inventory, self.max_bad)
        task.plan()  # fails now if the options do not suit the data
        dev, dev_fingerprint = self._read_dev(task, survey)
        deal = Deal.of(survey, self.options, self.shards)
        sizes = {"sentence": survey.examples, "token": survey.tokens, "shard": deal.shards}
        log.info("%s: %s", self.options.task, ", ".join(f"{n:,} {unit}{'s' * (n != 1)}" for unit, n in sizes.items()))
        fingerprint = f"{survey.fingerprint} {deal.runs}"
        start = self.init.fingerprint() if self.init else None
        identity = Identity(self.options, task.inventory, deal.shards, fingerprint, dev_fingerprint, start)
        if state is None:
            state = Checkpoint(identity, task.plan()[0].name, starting_weights(self.options.average))
        else:
            identity.check_resumes(state.identity, work.path)
            log.info("resuming after %d epochs", len(state.history))
        runner.expect_tasks(deal.shards)
        inputs = corpus.shard(task, deal)
        with Progress(state.history, self.limits.epochs, task.headline, self.history) as progress:
            initial = self.init.tables_for(task) if self.init else {}
            return Driver(task, survey, inputs, dev, runner, work, progress, initial).run(state, self.limits)

    def _read_dev(self, task: Task, learnt: Survey) -> tuple[Cells | None, str | None]:
        if not self.dev:
            return None, None
        dev, survey = read_whole(task, self.dev)
        unseen = sum(count for label, count in survey.labels.items() if label not in learnt.labels)
        if 2 * unseen >= survey.labels.total():
            log.warning("most labels of the dev data are not in the training data; in CoNLL-U, is --column right?")
        return dev, survey.fingerprint
