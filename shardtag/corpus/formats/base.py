"""The Format: one way to store sentences in a file."""

import itertools
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import IntEnum
from typing import ClassVar

from shardtag.corpus.document import WORD, Document
from shardtag.corpus.schema import Schema
from shardtag.corpus.sources import Block

SAMPLE_LINES = 100


class Fit(IntEnum):
    """How sure a format is that a file is its own."""

    NO = 0
    POSSIBLE = 1  # nothing shows it, but it is what the task usually reads
    PLAUSIBLE = 2
    LIKELY = 3
    CERTAIN = 4


@dataclass(frozen=True)
class Format(ABC):
    """A format recognises its files, reads them as Documents and writes Documents.

    A subclass's fields hold the layout of one file, such as its number of columns. They travel with each block, so
    that blocks can be read in any order and on any machine.
    """

    name: ClassVar[str]
    description: ClassVar[str]  # completes "this looks like ..."
    endings: ClassVar[tuple[str, ...]] = ()  # of file names; they only settle a tie
    multiline: ClassVar[bool] = False  # whether a sentence is several lines, up to a blank one
    independent_lines: ClassVar[bool] = True  # whether the lines after a bad one still make sense

    @abstractmethod
    def serves(self, schema: Schema) -> bool:
        """Whether such a file can hold what a task wants."""

    @abstractmethod
    def fit(self, sample: list[str], schema: Schema) -> Fit:
        """How sure it is of a file whose first lines, blank ones aside, are these."""

    def with_layout(self, head: list[Block], schema: Schema) -> "Format":
        """The format with the layout of the file that starts with these blocks."""
        return self

    @property
    def inputs(self) -> tuple[str, ...]:
        """The layers that the file offers a model to read."""
        return (WORD,)

    @abstractmethod
    def read(self, block: Block, schema: Schema) -> Iterator[Document]:
        """The sentences of a block: one Document, or in a file to predict, any number. A bad line raises DataError."""

    @abstractmethod
    def write(self, document: Document, schema: Schema) -> str:
        """The text of a Document that has the schema's answers. It may have been read from any format."""


def sample_of(head: Iterable[Block]) -> list[str]:
    """The first lines that are not blank."""
    lines = (line for block in head for line in block.lines if line.strip())
    return list(itertools.islice(lines, SAMPLE_LINES))


def commonest(values: Iterable[int], default: int) -> int:
    counts = Counter(values)
    return max(counts, key=counts.__getitem__, default=default)


def mostly(votes: Iterable[object]) -> bool:
    """Whether more than half are true."""
    return sum(1 if vote else -1 for vote in votes) > 0
