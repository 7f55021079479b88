"""Scoring outputs that are held in memory: another tool's, or two side by side."""

from collections.abc import Sequence
from dataclasses import replace

from shardtag.corpus.cells import Cells
from shardtag.corpus.scores import Scores
from shardtag.corpus.sources import Source
from shardtag.errors import ShardtagError, option
from shardtag.evaluation.bootstrap import bootstrap
from shardtag.tasks.examples import read_examples
from shardtag.tasks.model import StoredModel
from shardtag.tasks.options import Options
from shardtag.tasks.registry import make_task, training_task
from shardtag.tasks.settings import Settings
from shardtag.tasks.task import Task

Texts = Sequence[Sequence[str]]


def compare(
    subject: StoredModel | Options,
    gold: Sequence[Source],
    predicted: Sequence[Source],
    rival: StoredModel | None,
    settings: Settings,
) -> Scores:
    """The scores of a model, or of the `predicted` output for a model's task or that of some options."""
    options = subject.options if isinstance(subject, StoredModel) else subject
    if rival and rival.options.task != options.task:
        cause = f"needs a {options.task} model, and this one is for {rival.options.task}"
        raise ShardtagError(f"{option('against')} {cause}")
    if rival:
        gold = [source.rereadable() for source in gold]  # each model reads the columns that it needs
    if isinstance(subject, StoredModel):
        examples, _ = read_examples(subject.task, gold)
        scorer = subject.scorer
        options = replace(options, column=subject.labels.column)
    else:
        reader = make_task(options, settings=settings)
        examples, stats = read_examples(reader, gold)
        scorer = make_task(options, reader.collect_labels(stats), settings).scorer({})
    reader = training_task(options, max_bad=settings.max_bad)
    if predicted:
        output, _ = read_examples(reader, predicted)
        _check_same_text(_texts(reader, examples), _texts(reader, output), predicted[0].name)
    else:
        assert isinstance(subject, StoredModel)
        output = subject.predict_examples(examples)
    scores = scorer.scores(scorer.compare(examples, output))
    if rival:
        theirs, _ = read_examples(rival.task, gold, quietly=True)
        if _texts(reader, theirs) != _texts(reader, examples):
            cause = "the two models skip different bad records, so their scores do not compare"
            raise ShardtagError(f"{option('against')}: {cause}")
        scores["against"] = bootstrap(scorer, (examples, output), (theirs, rival.predict_examples(theirs)))
    return scores


def _texts(task: Task, examples: Cells) -> Texts:
    """What an output must not change of each example: its words, or if the task finds those, its characters."""
    words = examples.column(0)
    return list(map("".join, words)) if task.schema.raw else words


def _check_same_text(gold: Texts, predicted: Texts, name: str) -> None:
    for number, (ours, theirs) in enumerate(zip(gold, predicted, strict=False), 1):
        if ours != theirs:
            raise ShardtagError(f"{name}: sentence {number} is {theirs!r:.60}, but in the gold data {ours!r:.60}")
    if len(gold) != len(predicted):
        raise ShardtagError(f"{name} has {len(predicted):,} sentences, and the gold data {len(gold):,}")
