"""The Writer, which turns annotated Batches into the text of one format."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import ClassVar

from shardtag.corpus.batch import Batch
from shardtag.corpus.io.sources import Block, Source
from shardtag.corpus.readers.base import Reader
from shardtag.corpus.schema import Schema
from shardtag.errors import ShardtagError, option
from shardtag.text.cells import Cells
from shardtag.text.numbering import numbered

_WHITESPACE = re.compile(r"\s")


@dataclass(frozen=True)
class Writer(ABC):
    """A writer writes a model's predictions for one input file."""

    name: ClassVar[str]  # of the format
    preamble: ClassVar[str] = ""  # the start of an output file
    holds_added_entities: ClassVar[bool] = False  # whether it has a place for those of a second model
    pre_annotates: ClassVar[bool] = False  # whether it writes an annotation tool's tasks, which have scores
    keeps_records: ClassVar[bool] = False  # whether it can answer the records of `text_field`
    adds_fields: ClassVar[bool] = True  # whether a record gets the model's fields
    refused_settings: ClassVar[dict[str, str]] = {}  # with the reasons

    schema: Schema
    reader: Reader  # of the input, for a writer that keeps the rest of that file
    output_field: str | None = None  # under which a user's record gets the model's fields

    @classmethod
    def can_write(cls, schema: Schema) -> bool:
        return cls.holds_added_entities or not schema.adds_entities

    @classmethod
    def check(cls, schema: Schema) -> None:
        """Refuse a model whose answers it cannot write, whatever the input."""
        if cls.pre_annotates and not schema.has_entities:
            advice = f"use a model of ner, or of label with spans, or add one with {option('with_')}"
            raise ShardtagError(f"{option('output', cls.name)} marks entities, and this model finds none: {advice}")

    @classmethod
    def guard(cls) -> AbstractContextManager[None]:
        """Return the context in which its input is read and answered, which may reword errors."""
        return nullcontext()

    @classmethod
    def screened(cls, source: Source, reader: Reader, blocks: Iterator[Block]) -> Iterator[Block]:
        """Pass on a file's blocks, unless it cannot answer such a file."""
        return blocks

    def check_block(self, block: Block) -> None:  # noqa: B027
        """Raise the fault of a record that it cannot answer, before the model reads any."""

    @classmethod
    def framed(cls, pieces: Iterable[bytes]) -> Iterator[bytes]:
        """Yield a whole file, from what was written for each of its blocks."""
        if cls.preamble:
            yield cls.preamble.encode()
        yield from pieces

    @abstractmethod
    def write(self, batch: Batch) -> str:
        """Return the text of a batch that has the schema's answers."""

    def encoded(self, batch: Batch) -> bytes:
        """Return that text as UTF-8. A writer may have a shorter way to it."""
        return self.write(batch).encode()

    @property
    def cell_delimiter(self) -> str | None:
        """The delimiter, if it writes a table for spreadsheets."""
        return None


def check_labels(labels: Cells, place: str, forbidden: re.Pattern[str] = _WHITESPACE) -> None:
    """Refuse the first label that has a character which its place in the output cannot hold."""
    for label in numbered(labels, 0)[0]:
        if match := forbidden.search(label):
            cause = f"the label {label!r:.60} has {match[0]!r}, which {place} cannot hold"
            raise ShardtagError(f"{cause}: use {option('output', 'jsonl')}, or rename the label")
