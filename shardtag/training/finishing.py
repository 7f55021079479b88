"""The last steps of a training: choosing between the new model and the initial one, and calibrating it."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from shardtag.components.label_set import Calibration
from shardtag.corpus.batch import Batch
from shardtag.decoding.chains import posterior
from shardtag.features.arrays import Map
from shardtag.jobs.core.block_files import BlockFiles
from shardtag.jobs.core.dev_shard import DevData
from shardtag.tasks.calibration import calibrate
from shardtag.tasks.model import StoredModel
from shardtag.tasks.task import Task
from shardtag.training.history import Epoch
from shardtag.training.pilot import Pilot, PilotFit

log = logging.getLogger(__name__)

FEWEST_TOKENS = 1_000  # to calibrate on
FEWEST_TO_RECALIBRATE = 10_000


@dataclass(frozen=True)
class Finishing:
    task: Task
    tokens: int  # of the corpus
    dev: DevData | None
    sample: Batch | None  # of the corpus, if a pilot model is to stand in for dev data
    init: StoredModel | None
    scratch: str
    map: Map
    cores: int

    def finished(self, collect: Callable[[], StoredModel], history: Sequence[Epoch]) -> StoredModel:
        has_marginals = len(self.task.plan()[-1].labels) <= posterior.MOST_LABELS
        # The pilot goes first, so that the two models are never in memory together.
        pilot_fit = self._pilot_fit(history) if has_marginals else None
        model = collect()
        if self.init and self.dev is not None:
            model = self._better(model, self.init, self.dev)
        if not has_marginals:
            return model
        return replace(model, labels=replace(model.labels, calibration=self._calibration(model, pilot_fit)))

    def _better(self, model: StoredModel, init: StoredModel, dev: DevData) -> StoredModel:
        new, old = (dev.scores(each, self.map)[model.scorer.headline] for each in (model, init))
        if new >= old:
            return model
        log.info("keeping the initial model: it scores %.2f on the dev data, and the best epoch %.2f", old, new)
        return init

    def _calibration(self, model: StoredModel, pilot_fit: PilotFit | None) -> Calibration | None:
        inherited = self.init.labels.calibration if self.init else None
        # Data that leaves some types unmarked would count right answers as wrong.
        if self.dev and self.dev.marks_every_type:
            return calibrate(model, self.dev.examples, self.map) or inherited
        return pilot_fit.extrapolated(model) if pilot_fit else inherited

    def _pilot_fit(self, history: Sequence[Epoch]) -> PilotFit | None:
        fewest = FEWEST_TO_RECALIBRATE if self.init else FEWEST_TOKENS
        if self.sample is None or self.sample.words.tokens < fewest or self.task.labels.unannotated:
            return None
        pilot = Pilot(self.task, self.tokens, history, BlockFiles(self.scratch), self.map, self.cores)
        return pilot.fit(self.sample)
