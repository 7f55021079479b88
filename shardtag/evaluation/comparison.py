"""Scoring outputs that are held in memory: another tool's, or two side by side."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from shardtag.corpus.cells import Cells
from shardtag.corpus.packing import pack_sentences, unpack_sentences
from shardtag.corpus.scores import Scores
from shardtag.corpus.sources import Source
from shardtag.errors import ShardtagError
from shardtag.tasks.model import StoredModel
from shardtag.tasks.options import Options
from shardtag.tasks.registry import make_reader, make_task
from shardtag.tasks.settings import Settings
from shardtag.tasks.stages import Tables
from shardtag.tasks.survey import Survey, read_whole
from shardtag.tasks.task import Task

RESAMPLES = 2000
MOST_GROUPS = 2500  # of neighbouring sentences, which are drawn together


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
        raise ShardtagError(f"--against needs a {options.task} model, and this one is for {rival.options.task}")
    if rival:
        # Each model reads the columns that it needs.
        gold = [source.rereadable() for source in gold]
    if isinstance(subject, StoredModel):
        task, tables, examples = subject.task, subject.tables, read_whole(subject.task, gold)[0]
        options = replace(options, column=subject.inventory.get("column"))
    else:
        (task, examples), tables = _task_of(options, gold, settings), {}
    if predicted:
        output = read_whole(make_reader(options, max_bad=settings.max_bad), predicted)[0]
        _check_same_text(task, examples, output, predicted[0].name)
    else:
        assert isinstance(subject, StoredModel)
        output = subject.predictor.annotate(examples)
    scores = task.scores(task.compare(examples, output, tables))
    if rival:
        theirs = Survey().read(rival.task, gold)  # the skipped records have been listed
        if task.texts(theirs) != task.texts(examples):
            raise ShardtagError("--against: the two models skip different bad records, so their scores do not compare")
        scores["against"] = _bootstrap(task, tables, (examples, output), (theirs, rival.predictor.annotate(theirs)))
    return scores


def _task_of(options: Options, gold: Sequence[Source], settings: Settings) -> tuple[Task, Cells]:
    examples, survey = read_whole(reader := make_task(options, None, settings), gold)
    return make_task(options, reader.take_stock(survey.labels, survey.formats), settings), examples


def _check_same_text(task: Task, gold: Cells, predicted: Cells, name: str) -> None:
    for number, (ours, theirs) in enumerate(zip(task.texts(gold), task.texts(predicted), strict=False), 1):
        if ours != theirs:
            raise ShardtagError(f"{name}: sentence {number} is {theirs!r:.60}, but in the gold data {ours!r:.60}")
    if gold.sentences != predicted.sentences:
        raise ShardtagError(f"{name} has {predicted.sentences:,} sentences, and the gold data {gold.sentences:,}")


def _groups(examples: Cells) -> list[Cells]:
    packed, step = pack_sentences(examples), -(-examples.sentences // MOST_GROUPS)
    return [unpack_sentences(b"".join(packed[at : at + step])) for at in range(0, len(packed), step)]


def _bootstrap(task: Task, tables: Tables, ours: tuple[Cells, Cells], theirs: tuple[Cells, Cells]) -> Scores:
    """For each measure: the rival's score, our lead, and the lead's 95% interval over resampled sentences.

    Each side is the answers and an output, since the models may have learnt different columns.
    """
    sides = [
        [task.compare(*pair, tables) for pair in zip(_groups(answers), _groups(output), strict=True)]
        for answers, output in (ours, theirs)
    ]
    groups = len(sides[0])
    # RandomState's stream is frozen, unlike a Generator's.
    draws = np.random.RandomState(0).multinomial(groups, np.full(groups, 1 / groups), RESAMPLES)
    draws = np.vstack([np.ones(groups, np.int64), draws])
    samples = []
    for counts in sides:
        names = sorted({name for each in counts for name in each})
        totals = draws.astype(float) @ np.array([[each[name] for name in names] for each in counts], float)
        samples.append(
            [task.scores(Counter(dict(zip(names, row, strict=True)))) for row in totals.astype(int).tolist()]
        )
    result = {}
    for name, score in samples[1][0].items():
        if isinstance(score, float) and name != "oov_rate":
            lead, *leads = (a[name] - b[name] for a, b in zip(*samples, strict=True))
            low, high = np.percentile(leads, [2.5, 97.5]).tolist()
            result[name] = {"score": score, "difference": lead, "low": low, "high": high}
    return result
