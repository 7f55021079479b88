"""Whether, and on which types, the dev data can score a training's epochs."""

import logging

from shardtag.components.label_set import LabelSet
from shardtag.corpus.batch import Batch
from shardtag.corpus.labels.schemes import kind_of
from shardtag.corpus.stats import CorpusStats
from shardtag.jobs.core.dev_shard import DevData
from shardtag.tasks.task import Task

log = logging.getLogger(__name__)


def dev_data(task: Task, examples: Batch, stats: CorpusStats, earlier: LabelSet | None) -> DevData | None:
    """Return the dev data, or None if it lacks all the new types of span: its best epoch would learn none of them."""
    if earlier is None or not task.schema.spans:
        return DevData(examples)
    old, learnt, marked = (
        {kind_of(label, task.labels.spelling).casefold() for label in labels}
        for labels in (earlier.labels, task.labels.labels, stats.names("label"))
    )
    if learnt - old and marked.isdisjoint(learnt - old):
        log.info("the dev data has none of the new types, so it cannot choose the epoch")
        return None
    return DevData(examples, marks_every_type=learnt <= marked)
