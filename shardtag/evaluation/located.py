"""A corpus in memory, whose examples know their documents and their lines."""

import bisect
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from shardtag.corpus.batch import DOCUMENT, Batch, Marks, Offsets
from shardtag.corpus.documents import UNMARKED, renumbered
from shardtag.corpus.feature_columns import count_values
from shardtag.corpus.io.sources import Block, Source
from shardtag.corpus.packed import pack, unpack
from shardtag.corpus.readers.annotators import with_annotators_merged
from shardtag.corpus.readers.bad_records import Bad, check_count
from shardtag.corpus.readers.base import Reader
from shardtag.corpus.readers.document_marks import documents_at, mark_lines
from shardtag.corpus.readers.opening import read_gold
from shardtag.corpus.stats import CorpusStats, FileStats
from shardtag.errors import DataError
from shardtag.tasks.examples import example_token, file_stats
from shardtag.tasks.reading import as_examples, examples_in, open_for, skipping_bad
from shardtag.tasks.registry import make_task
from shardtag.tasks.task import Task


class _Part(NamedTuple):
    """The examples of one block."""

    first: int  # the number of the first one in the corpus
    examples: Batch  # to learn
    as_read: Batch  # with its origin, and with the empty sentences that are no examples


class LocatedCorpus:
    """It has each example as a model learns it, and as a model is scored on it.

    The second form has more, such as line breaks and the spans that overlap others.
    """

    def __init__(self, task: Task, sources: Sequence[Source]) -> None:
        self._task = task
        self._scoring = make_task(task.options, settings=replace(task.settings, scoring=True))
        self._scored: list[bytes] = []
        self._parts: list[_Part] = []
        self._files: list[FileStats] = []
        self.bad: Bad = []
        marks = [np.empty(0, np.int64)]
        for source in with_annotators_merged(sources, task.schema):
            marks.append(self._read(source))
        self.marks: Offsets = np.concatenate(marks)  # for each example, a number of its document, or UNMARKED
        self.file_numbers: Offsets = np.repeat(np.arange(len(sources)), [file.examples for file in self._files])

    def __len__(self) -> int:
        return len(self._scored)

    def _read(self, source: Source) -> Offsets:
        """Add a file's examples, and return their marks."""
        task, before, token = self._task, len(self), ""
        reader, blocks = open_for(task, source, gold=True)
        parts: list[_Part] = []
        marks: list[int] = []
        for block in blocks:
            marks.extend(mark_lines(block, reader))
            (as_read, learnt, scored), bad = skipping_bad(task, self._read_block, block, reader)
            self.bad += bad
            check_count(self.bad, task.settings.max_bad)
            if learnt.words.sentences:
                parts.append(_Part(len(self), learnt, as_read))
                self._scored += pack(scored)
                token = token or example_token(learnt)
        self._files.append(file_stats(source, reader, len(self) - before, token))
        self._parts += parts
        return _documents(parts, reader, marks)

    def _read_block(self, block: Block, reader: Reader) -> tuple[Batch, Batch, Batch]:
        as_read = read_gold(block, reader, self._task.schema)
        return as_read, as_examples(self._task, as_read, reader), examples_in(self._scoring, block, reader)

    def scored(self, numbers: Iterable[int]) -> Batch:
        """Return the examples with these numbers, to score a model on."""
        offered = next(file.inputs for file in self._files if file.examples)
        return renumbered(unpack([self._scored[number] for number in numbers], self._scoring.gold_layers(offered)))

    def selection(self, chosen: Marks) -> tuple[list[bytes], CorpusStats]:
        """Return some examples to learn, packed and counted as if the files had no others."""
        selected: list[bytes] = []
        stats = CorpusStats()
        for part in self._parts:
            examples = renumbered(part.examples.where(chosen[part.first : part.first + part.examples.words.sentences]))
            if examples.words.sentences:
                packed = pack(examples)
                sentences = Batch(None, {name: cells for name, cells in examples.layers.items() if name != DOCUMENT})
                counted = CorpusStats.of(packed, examples.words.tokens, self._task.count(examples))
                stats.add(replace(counted, values=count_values(sentences)))
                selected += packed
        sizes = np.bincount(self.file_numbers[chosen], minlength=len(self._files)).tolist()
        stats.files = [file._replace(examples=size) for file, size in zip(self._files, sizes, strict=True)]
        return selected, stats

    def place(self, example: int, word: int) -> tuple[str, int]:
        """Return the file and the line of an example's word."""
        part = self._parts[bisect.bisect(self._parts, example, key=lambda part: part.first) - 1]
        sizes = part.as_read.sizes()
        sentence = int(np.flatnonzero(sizes)[example - part.first])
        fault = part.as_read.fault("", sentence, min(word, int(sizes[sentence]) - 1))
        assert isinstance(fault, DataError), "a reader gives its batches an origin"
        return fault.source, fault.line


def _documents(parts: list[_Part], reader: Reader, marks: list[int]) -> Offsets:
    """Number the document of each example of a file by its first example. The `marks` are lines of that file."""
    if not parts:
        return np.empty(0, np.int64)
    numbers = parts[0].first + np.arange(sum(part.examples.words.sentences for part in parts))
    if reader.record_is_document:
        return numbers
    if not marks:
        return np.full(len(numbers), UNMARKED)
    documents = documents_at(np.concatenate([_last_lines(part.as_read) for part in parts]), marks)
    return np.where(documents == UNMARKED, UNMARKED, numbers[np.searchsorted(documents, documents)])


def _last_lines(as_read: Batch) -> Offsets:
    """Return the line of each example's last token."""
    assert as_read.origin, "a reader gives its batches an origin"
    return (as_read.origin.block.first_line + as_read.origin.last_lines())[as_read.sizes() > 0]
