"""The Reader, which recognises the files of one format and reads them as Batches."""

import itertools
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace
from enum import IntEnum
from typing import Any, ClassVar

import numpy as np

from shardtag.corpus.batch import WORD, Batch, Offsets
from shardtag.corpus.detect.sample import Sample
from shardtag.corpus.exports.joint import Texts
from shardtag.corpus.io.layout import USUAL, Layout
from shardtag.corpus.io.sentence_blocks import whole_sentences, without_marks
from shardtag.corpus.io.sources import Block, Source
from shardtag.corpus.readers.entity_tags import Compound, EntityTags
from shardtag.corpus.records.batch import RecordBatch
from shardtag.corpus.schema import Schema

_CLASSES: dict[str, type["Reader"]] = {}
_NEW_DOCUMENT = re.compile(r"#+ *newdoc\b")


class Fit(IntEnum):
    """How sure a reader is that a file is in its format."""

    NO = 0
    POSSIBLE = 1  # nothing shows it, but it is what the task usually reads
    PLAUSIBLE = 2
    LIKELY = 3
    SURE = 4
    CERTAIN = 5  # no other format could look so


@dataclass(frozen=True)
class Reader(ABC):
    """A reader recognises its files, says which layers they offer, and reads them.

    A subclass's fields hold the layout of one file, such as its number of columns. They travel with each block, so
    that blocks can be read in any order and on any machine.
    """

    name: ClassVar[str]  # of the format
    description: ClassVar[str]  # completes "this looks like ..."
    advice: ClassVar[str] = ""  # for a task that cannot learn from the format, if its files are unmistakable
    offers: ClassVar[tuple[str, ...]]  # the layers that the format can hold
    endings: ClassVar[tuple[str, ...]] = ()  # of file names; they only settle a tie
    gold_only: ClassVar[bool] = False  # whether a file to predict is never in this format
    multiline: ClassVar[bool] = False  # whether it has a token a line, and a blank line after each sentence
    independent_lines: ClassVar[bool] = True  # whether the lines after a bad one still make sense
    has_columns: ClassVar[bool] = False  # whether the user may name those of the word and the label
    has_records: ClassVar[bool] = False  # whether the user may name the field of a text
    has_document_marks: ClassVar[bool] = False  # whether a line may start a document
    record_is_document: ClassVar[bool] = False  # if not, training reads a corpus without marks in its order

    layout: Layout = field(default=USUAL, kw_only=True)  # for a model to remember
    why_skipped: str = field(default="", kw_only=True)  # if the whole file is
    entity_tags: EntityTags | None = field(default=None, kw_only=True)  # if the file's tags are to be read as entities

    def __init_subclass__(cls) -> None:
        _CLASSES[cls.__name__] = cls

    def fit(self, sample: Sample, schema: Schema) -> Fit:
        """Say how sure it is of a file with these first lines. By default, a user must name the format."""
        return Fit.NO

    @abstractmethod
    def read(self, block: Block, schema: Schema) -> Iterator[Batch]:
        """Yield a block's sentences: one Batch, or in a file to predict, any number. A bad line raises DataError."""

    def serves(self, schema: Schema) -> bool:
        """Say whether a task can read the format."""
        return schema.required.issubset(self.offers) and (schema.gold or not self.gold_only)

    def open(self, sample: Sample, schema: Schema) -> tuple["Reader", Iterator[Block]]:
        """Return the reader of this file, and the file's blocks, each of which can be read on its own."""
        blocks = map(without_marks, sample.blocks())
        return self.with_layout(sample, schema), whole_sentences(blocks, sample.source) if self.multiline else blocks

    def with_layout(self, sample: Sample, schema: Schema) -> "Reader":
        """Return the reader with its fields set for the file that has these first lines."""
        return self

    @property
    def inputs(self) -> tuple[str, ...]:
        """The layers of this file that a model may read."""
        return (WORD,)

    @property
    def reading(self) -> str:
        """What the file is taken to be, for the user to check."""
        columns = {"word": self.layout.word, "label": self.layout.label}
        places = [f"the {role} in column {column}" for role, column in columns.items() if column]
        return self.description + (f", with {' and '.join(places)}" if places else "")

    @property
    def tally(self) -> dict[str, int]:
        """How much of the file was merged or skipped: see corpus/exports/tally.py."""
        return {}

    def texts(self, source: Source, blocks: Iterator[Block], schema: Schema) -> Texts | None:
        """Return the texts of a file that `open` gave these blocks, if other annotators' files may have them too."""
        return None

    def records(self, block: Block) -> list[range]:
        """Return the indexes of each record's lines."""
        return line_groups(block) if self.multiline else [range(index, index + 1) for index in range(len(block))]

    def compounds(self, block: Block) -> list[list[Compound]]:
        """Return those of each sentence that `read` finds, the inner ones first, if the format has any."""
        return []

    def record_bounds(self, batches: Sequence[Batch], block: Block) -> Offsets:
        """Return the start and the end of each text's record in a block, by default in lines."""
        firsts = (batch.origin.sentence_lines(batch.text_count()) for batch in batches if batch.origin)
        lines = np.array([line for each in firsts for line in each], np.int64)
        if not self.multiline:
            return np.column_stack([lines, lines + 1])
        records = np.array([(record.start, record.stop) for record in self.records(block)], np.int64).reshape(-1, 2)
        return records[np.searchsorted(records[:, 1], lines, "right")]

    def record_at(self, block: Block, start: int, end: int) -> Block:
        """Return the record with these bounds, as a block. It keeps its place in the file, and nothing else."""
        record = replace(block.part(start, end), document_lines=())
        return replace(record, text=record.text + "\n") if self.ends_with_blank else record

    @property
    def ends_with_blank(self) -> bool:
        """Whether a record needs a blank line before the next."""
        return self.multiline

    def header_block(self, source: str) -> Block | None:
        """Return the header that records need before them, if there is one."""
        return None

    def starts_document(self, line: str) -> bool:
        """Say whether a line is a document's mark, if the format has any."""
        return bool(_NEW_DOCUMENT.match(line))

    def to_record(self) -> list[Any]:
        """Return the form in which it travels to another process."""
        return [type(self).__name__, asdict(self)]

    @staticmethod
    def from_record(record: list[Any]) -> "Reader":
        name, fields = record
        return _CLASSES[name](**{**fields, "layout": Layout(**fields["layout"])})


@dataclass(frozen=True)
class RecordReader(Reader):
    """One way to find sentences in records. The reader of a format that stores records chooses one for each file."""

    description = "records"

    stored_as: str = field(default="JSON Lines", kw_only=True)

    def serves(self, schema: Schema) -> bool:
        return True

    def record_at(self, block: Block, start: int, end: int) -> Block:
        record = super().record_at(block, start, end)
        if not isinstance(record, RecordBatch) or not record.arrow:
            return record
        from shardtag.corpus.records.parquet import own_columns

        return replace(record, arrow=own_columns(record, [0], []), first_arrow_line=record.first_line)

    @property
    def reading(self) -> str:
        return super().reading.replace(self.description, self.stored_as, 1)


def line_groups(block: Block) -> list[range]:
    """Return the indexes of each run of lines that are not blank."""
    groups = itertools.groupby(range(len(block)), lambda index: bool(block.lines[index].strip()))
    return [range(run[0], run[-1] + 1) for run in (list(group) for filled, group in groups if filled)]
