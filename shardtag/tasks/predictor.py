"""The Predictor: all that `predict` and `eval` need of a model, whether it is ours or a teacher."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from shardtag.corpus.batch import Batch
from shardtag.corpus.io.sources import Block, Source
from shardtag.corpus.readers.bad_records import Bad
from shardtag.corpus.readers.base import Reader
from shardtag.corpus.readers.prose import ProseReader, whole_paragraphs
from shardtag.corpus.readers.sentences import SentencesReader
from shardtag.corpus.readers.tool_tasks import ToolTasksReader
from shardtag.corpus.schema import Schema
from shardtag.corpus.scoring.scores import Counts, Scorer, Scores
from shardtag.corpus.writers.answers import answer_shape
from shardtag.corpus.writers.base import Writer
from shardtag.corpus.writers.jsonl import JsonlWriter
from shardtag.corpus.writers.registry import choose_writer
from shardtag.corpus.writers.tables import Output, block_output
from shardtag.corpus.writers.terms import for_terms
from shardtag.storage.local import Bytes
from shardtag.tasks.reading import examples_in, open_for, skipping_bad
from shardtag.tasks.selection.survey import Assessed, Survey, survey
from shardtag.tasks.tag_sets import check_tag_set, count_tags, model_tags
from shardtag.tasks.task import Task
from shardtag.tasks.trade import trade_scores


class Shipment(NamedTuple):
    """What a job's tasks need to make a predictor again, besides its settings."""

    files: dict[str, list[Bytes]]  # by the job's file options
    nbytes: int  # about what it takes in memory
    modules: Sequence[str] = ()  # files of the user's Python that tasks import


class Predictor(ABC):
    """A subclass annotates sentences. This class reads its input, writes its output and scores it."""

    may_answer_badly = False  # whether its answer to a good record can be a bad one

    @property
    @abstractmethod
    def slowness(self) -> int:
        """The number by which to divide the input of a part file, and of a task."""

    @property
    @abstractmethod
    def task(self) -> Task:
        """It has the settings, and says how files are read."""

    @property
    @abstractmethod
    def output_schema(self) -> Schema: ...

    @property
    @abstractmethod
    def scorer(self) -> Scorer: ...

    @abstractmethod
    def annotated(self, block: Block, reader: Reader) -> Iterator[Batch]:
        """Yield a block's sentences with their answers."""

    @abstractmethod
    def predict_examples(self, gold: Batch) -> Batch:
        """Return the examples with its answers in place of their own."""

    @abstractmethod
    def sentence_starts(self, text: str) -> list[int]:
        """Return where running text may be cut."""

    @abstractmethod
    def identity(self) -> str:
        """Return a string that differs for another model. The settings are no part of it."""

    @abstractmethod
    def shipment(self) -> Shipment: ...

    @property
    def answer_shape(self) -> dict[str, Any]:
        """The types of the fields that it adds to a record."""
        return answer_shape(self.output_schema, self.task.settings.probabilities)

    def assessed(self, block: Block, reader: Reader) -> Iterator[Assessed]:
        """Yield a block's sentences, with the probability of each token's answer if it gives any."""
        for batch in self.annotated(block, reader):
            given = batch.probabilities
            yield batch, np.nan_to_num(np.array(given, float), nan=1) if given else None

    def announce_calibration(self) -> None:  # noqa: B027
        """Warn if its probabilities are known not to be calibrated."""

    def open(self, source: Source, gold: bool) -> tuple[Reader, Iterator[Block]]:
        """Open a file as the task does. Only a model can say where running text may be cut."""
        writer = self.task.settings.writer
        with writer.guard():
            reader, blocks = open_for(self.task, source, gold)
        if isinstance(reader, SentencesReader) and self.task.settings.pre_annotates:
            reader = ToolTasksReader(stored_as=reader.stored_as)  # a tool shows the text, so its tokens are not read
        if isinstance(reader, ProseReader):
            blocks = whole_paragraphs(blocks, source, self.sentence_starts)
        return reader, writer.screened(source, reader, blocks)

    def apply(self, block: Block, reader: Reader, gold: bool) -> tuple[Output | Survey | Counts, Bad]:
        """Return a block's output, its survey for `select` or a gold block's counts, and the skipped records."""
        if gold:
            return skipping_bad(self.task, self._counts, block, reader)
        if self.task.settings.select:
            return skipping_bad(self.task, self._survey, block, reader)
        return self.output(block, reader)

    def output(self, block: Block, reader: Reader) -> tuple[Output, Bad]:
        return skipping_bad(self.task, self._output, block, reader)

    def count(self, gold: Batch) -> Counts:
        """Return the scorer's counts for some examples."""
        counts = self.scorer.compare(gold, self.predict_examples(gold))
        return counts + count_tags(self.task, gold) + self.count_trade(gold)

    def count_trade(self, gold: Batch) -> Counts:
        """Return the counts at each of the usual thresholds, if it takes one."""
        return Counts()

    def scores(self, counts: Counts) -> Scores:
        """Return the scores of some gold data from the sum of its counts, unless it has other labels than the model."""
        check_tag_set(self.task, counts, model_tags(self.task), "the gold data")
        return self.scorer.scores(counts) | trade_scores(counts)

    def _counts(self, block: Block, reader: Reader) -> Counts:
        return self.count(examples_in(self.task, block, reader))

    def _survey(self, block: Block, reader: Reader) -> Survey:
        return survey(self.assessed(block, reader), block, reader)

    def _output(self, block: Block, reader: Reader) -> Output:
        schema = self.output_schema
        settings = self.task.settings
        writer = choose_writer(reader, schema, settings.output_name, settings.output_field)
        if settings.table == ".parquet" and not isinstance(writer, JsonlWriter):
            writer = choose_writer(reader, schema, "jsonl")
        if settings.search:
            writer = for_terms(writer)
        with writer.guard():
            writer.check_block(block)
            return self._written(block, reader, writer)

    def _written(self, block: Block, reader: Reader, writer: Writer) -> Output:
        return block_output(self.annotated(block, reader), block, writer, self.task.settings.table)
