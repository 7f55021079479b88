"""Reading a corpus to its end, for all its faults and for the labels that are likely errors."""

import difflib
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from shardtag.components.options import Options
from shardtag.corpus.batch import Batch
from shardtag.corpus.io.sources import Block, Source
from shardtag.corpus.labels.partial import count_known
from shardtag.corpus.labels.schemes import split_label
from shardtag.corpus.readers.annotators import with_annotators_merged
from shardtag.corpus.readers.base import Reader
from shardtag.corpus.stats import CorpusStats, FileStats
from shardtag.errors import ShardtagError
from shardtag.tasks.examples import check_files, empty_error, example_token, file_stats
from shardtag.tasks.mapped_tags import with_tags_found
from shardtag.tasks.reading import good_examples_in, open_for
from shardtag.tasks.registry import training_task

RARE = 5  # a label is suspect if it comes fewer times than this,
RARE_SHARE = 0.002  # and in less than this share of the tokens
MOST_PLACED = 1000


class Check:
    """One reading of a corpus: first `faults`, and then `summary`."""

    def __init__(self, options: Options) -> None:
        self._task = training_task(options, max_bad=sys.maxsize)
        self._stats = CorpusStats()
        self._files: list[FileStats] = []  # those that could be opened
        self._counts: Counter[tuple[str, str]] = Counter()
        self._places: dict[tuple[str, str], str] = {}  # where each label that may be rare first comes
        self._bad_records = 0

    def faults(self, sources: Sequence[Source]) -> Iterator[str]:
        """Yield the message of each fault, as it is found."""
        try:
            sources = with_tags_found(sources, self._task.schema)
        except ShardtagError as error:
            yield error.message
            return
        for source in with_annotators_merged(sources, self._task.schema):
            try:
                yield from self._faults_in(source)
            except ShardtagError as error:
                yield error.message
        try:
            if not self._files:
                raise empty_error(source.name for source in sources)
            check_files(self._files, self._stats.examples)
            training_task(self._task.options, self._task.collect_labels(self._stats)).plan()
        except ShardtagError as error:
            yield error.message

    def _faults_in(self, source: Source) -> Iterator[str]:
        task = self._task
        reader, blocks = open_for(task, source, gold=True)
        self._files.append(file_stats(source, reader, 0, ""))
        for block in blocks:
            examples, bad = good_examples_in(task, block, reader)
            self._bad_records += len(bad)
            yield from (fault for record in bad for fault in record)
            part = file_stats(source, reader, examples.words.sentences, example_token(examples))
            self._stats.add(CorpusStats(part.examples, examples.words.tokens, task.count(examples), files=[part]))
            labels = self._labels(examples)
            self._counts += labels
            if len(self._places) < MOST_PLACED:
                self._place({label for label in labels if self._counts[label] < RARE}, block, reader)

    def _labels(self, examples: Batch) -> Counter[tuple[str, str]]:
        layers = self._task.label_layers.items()
        return Counter({(kind, label): n for kind, at in layers for label, n in count_known(examples, at).items()})

    def _place(self, labels: set[tuple[str, str]], block: Block, reader: Reader) -> None:
        """Note the record in which each of some labels first comes."""
        records = iter(reader.records(block))
        while (labels := labels - self._places.keys()) and (record := next(records, None)):
            examples, _ = good_examples_in(self._task, block.part(record.start, record.stop), reader)
            place = block.place(record.start)
            self._places |= dict.fromkeys(sorted(labels & self._labels(examples).keys()), place)

    def summary(self) -> dict[str, Any]:
        """Summarise the good records, once `faults` has ended."""
        counts: dict[str, dict[str, int]] = {kind: {} for kind in self._task.label_layers}
        for (kind, label), count in self._counts.most_common():
            counts[kind][label] = count
        rare = []
        for (kind, label), place in self._places.items():
            if counts[kind][label] < min(RARE, RARE_SHARE * self._stats.tokens):
                like = _look_alike(label, [name for name, count in counts[kind].items() if count >= RARE])
                rare.append({"label": label, "count": counts[kind][label], "at": place, "like": like})
        totals = {"sentences": self._stats.examples, "tokens": self._stats.tokens, "bad_records": self._bad_records}
        return {**totals, **{f"{kind}s": found for kind, found in counts.items()}, "rare": rare}


def _look_alike(label: str, usual: list[str]) -> str | None:
    """Return the usual label that a rare one is likely an error for. I-PER is no such error for B-PER."""
    if split_label(label, True)[1] in {split_label(name, True)[1] for name in usual}:
        return None
    by_lower = {name.lower(): name for name in usual}
    return next((by_lower[name] for name in difflib.get_close_matches(label.lower(), by_lower, 1, 0.75)), None)
