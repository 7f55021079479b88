"""Scoring outputs that are held in memory: another tool's, or two side by side."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from shardtag.components.label_set import LabelSet
from shardtag.components.options import Options
from shardtag.components.settings import Settings
from shardtag.corpus.io.sources import Source
from shardtag.corpus.readers.annotators import with_annotators_merged
from shardtag.corpus.readers.opening import read_gold
from shardtag.corpus.scoring.scores import Scores, Texts
from shardtag.errors import ShardtagError, option
from shardtag.evaluation.bootstrap import bootstrap
from shardtag.tasks.examples import read_examples
from shardtag.tasks.predictor import Predictor
from shardtag.tasks.reading import open_for, skipping_bad
from shardtag.tasks.registry import make_task
from shardtag.tasks.tag_sets import check_tag_set, count_tags, model_tags
from shardtag.tasks.task import Task
from shardtag.tasks.trade import trade_scores

Place = Callable[[int], str]  # from an example's number to its file and line


def compare(
    subject: Predictor | Options,
    gold: Sequence[Source],
    predicted: Sequence[Source],
    rival: Predictor | None,
    settings: Settings,
) -> Scores:
    """Return the scores of a model, or of the `predicted` output for a model's task or that of some options."""
    if predicted and settings.threshold:
        raise ShardtagError(f"{option('threshold')} is for a model's own answers, not those of {option('predicted')}")
    options = subject.task.options if isinstance(subject, Predictor) else subject
    if rival and rival.task.options.task != options.task:
        cause = f"needs a {options.task} model, and this one is for {rival.task.options.task}"
        raise ShardtagError(f"{option('against')} {cause}")
    gold = [source.rereadable() for source in gold]  # each model reads the columns that it needs
    gold = with_annotators_merged(gold, (subject.task if isinstance(subject, Predictor) else make_task(options)).schema)
    if isinstance(subject, Predictor):
        task = labelled = subject.task
        examples, stats = read_examples(task, gold)
        scorer = subject.scorer
        options = replace(options, column=task.labels.column)
    else:
        task = make_task(options, settings=settings)
        examples, stats = read_examples(task, gold)
        labelled = make_task(options, task.collect_labels(stats), settings)
        scorer = labelled.scorer({})
    # An output that is laid out as the gold data is has its labels in the same place.
    laid_out = LabelSet(stats.names("label"), column=stats.tag_column(task.schema.tag_column), layout=stats.layout)
    reader = make_task(options, laid_out, Settings(gold_tags=options.gold_tags, max_bad=settings.max_bad, scoring=True))
    gold_tags = count_tags(labelled, examples)
    if predicted:
        predicted = [replace(source.rereadable(), is_output=True) for source in predicted]
        output, _ = read_examples(reader, predicted)
        places = partial(_place, reader, predicted), partial(_place, task, gold)
        _check_texts(predicted[0].name, scorer.texts(output), scorer.texts(examples), *places)
        check_tag_set(labelled, gold_tags, count_tags(labelled, output), "the gold data", "the predicted data")
    else:
        assert isinstance(subject, Predictor)
        check_tag_set(labelled, gold_tags, model_tags(labelled), "the gold data")
        output = subject.predict_examples(examples)
    scores = scorer.scores(scorer.compare(examples, output))
    if isinstance(subject, Predictor) and not predicted:
        scores |= trade_scores(subject.count_trade(examples))
    if rival:
        theirs, _ = read_examples(rival.task, gold, quietly=True)
        if scorer.texts(theirs) != scorer.texts(examples):
            cause = "the two models skip different bad records, so their scores do not compare"
            raise ShardtagError(f"{option('against')}: {cause}")
        # A rival may know none of the labels, as a model does before it is taught a new type.
        their_tags = count_tags(rival.task, theirs), model_tags(rival.task)
        check_tag_set(rival.task, *their_tags, "the gold data", "the other model", most_unknown=1)
        scores["against"] = bootstrap(scorer, (examples, output), (theirs, rival.predict_examples(theirs)))
    return scores


def _check_texts(name: str, texts: Texts, gold_texts: Texts, place: Place, gold_place: Place) -> None:
    """Refuse the output of this name, unless it has the gold text."""
    for number, (ours, theirs) in enumerate(zip(gold_texts, texts, strict=False)):
        if ours != theirs:
            same = next(i for i in itertools.count() if ours[i : i + 1] != theirs[i : i + 1])
            found = f"{place(number)}: sentence {number + 1} is {_excerpt(theirs, same)}"
            raise ShardtagError(f"{found}, but at {gold_place(number)} it is {_excerpt(ours, same)}")
    if len(gold_texts) != len(texts):
        cause = f"{name} has {len(texts):,} sentences, and the gold data {len(gold_texts):,}"
        unmatched = place(len(gold_texts)) if len(texts) > len(gold_texts) else gold_place(len(texts))
        raise ShardtagError(f"{cause}: the first without a match is at {unmatched}")


def _excerpt(text: Sequence[str], difference: int) -> str:
    start = max(difference - 12, 0)
    part = text[start : difference + 12]
    return ("..." if start else "") + repr(part if isinstance(part, str) else list(part))


def _place(task: Task, sources: Sequence[Source], number: int) -> str:
    """Return the file and the line of the example with this number, from 0."""
    for source in sources:
        reader, blocks = open_for(task, source, gold=True)
        for block in blocks:
            batch, _ = skipping_bad(task, partial(read_gold, schema=task.schema), block, reader)
            assert batch.origin
            sizes = batch.sizes()
            lines = list(itertools.compress(batch.origin.sentence_lines(len(sizes)), sizes))
            if number < len(lines):
                return block.place(lines[number])
            number -= len(lines)
    raise AssertionError("the example was read before")
