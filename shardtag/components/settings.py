"""Choices about applying a model. Unlike its options, they are not stored with it."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any, ClassVar, NamedTuple

from shardtag.corpus.lines import LINES
from shardtag.corpus.resources.word_lists import WordList
from shardtag.corpus.writers.base import Writer
from shardtag.corpus.writers.registry import WRITERS
from shardtag.errors import ShardtagError, option
from shardtag.text.folding.line_breaks import Lines

MOST_BEST = 1000
_NOT_WITH_SEARCH = {"nbest": "nbest", "probabilities": "probabilities", "select": "select", "added": "with_"}


class PackedModel(NamedTuple):
    """A model as plain data, which can travel with a job or a pickle."""

    name: str  # for messages
    data: bytes
    settings: dict[str, Any]  # empty for those that it was trained with


@dataclass(frozen=True)
class Settings:
    OF_SOME_TASKS: ClassVar[tuple[str, ...]] = ("gold_tags", "no_punct", "dictionary", "hints", "vocabulary", "search")

    output: str | None = None
    gold_tags: bool = False
    no_punct: bool = False
    nbest: int | None = None
    probabilities: bool = False
    dictionary: Sequence[WordList] = ()
    hints: Sequence[WordList] = ()
    vocabulary: Sequence[WordList] = ()
    select: int | None = None  # how many records to write, if only those most worth annotating
    max_bad: int = 0  # records to skip, in training too
    scoring: bool = False  # whether gold data is only scored, and so may lack some answers
    output_field: str | None = None  # under which a record gets the model's fields
    table: str | None = None  # the ending of the file that records go to, if that is no JSON Lines
    lines: Lines | None = None  # what a line of text is, unless that is left to the model
    added: Sequence[PackedModel] = ()  # further models: see tasks/added.py
    threshold: float | None = None  # the least probability of an entity, in place of the best path
    search: bool = False  # whether a segmenter gives the terms for an index, in place of its words

    def __post_init__(self) -> None:
        for name in ("dictionary", "hints", "vocabulary"):  # a job or a pickle brings each list as its plain fields
            object.__setattr__(self, name, [WordList(*fields) for fields in getattr(self, name)])
        check_lines(self.lines)
        if self.threshold is not None:
            object.__setattr__(self, "threshold", checked_threshold(self.threshold))
            if self.nbest:
                raise ShardtagError(f"{option('nbest')} ranks whole outputs, so it takes no {option('threshold')}")
        for name, keyword in _NOT_WITH_SEARCH.items():
            if self.search and getattr(self, name):
                raise ShardtagError(f"the terms of {option('search', True)} overlap, so it takes no {option(keyword)}")
        for name, reason in self.writer.refused_settings.items():
            if getattr(self, name):
                raise ShardtagError(f"{option('output', self.output)} takes no {option(name)}: {reason}")
        if self.max_bad < 0:
            raise ShardtagError(f"{option('max_bad')} must be at least 0, not {self.max_bad}")
        if self.nbest is not None:
            check_nbest(self.nbest)
        if (self.nbest or (self.probabilities and not self.pre_annotates)) and self.output not in (None, "jsonl"):
            extras = f"{option('nbest')} and {option('probabilities')}"
            raise ShardtagError(f"{extras} write {option('output', 'jsonl')}, not {self.output}")

    @property
    def writer(self) -> type[Writer]:
        """The writer that the user has named. Any that is chosen for an input has the base class's ways."""
        return WRITERS.get(self.output or "", Writer)

    @property
    def output_name(self) -> str | None:
        """The format to write, unless that is left to the input's."""
        return self.output or ("jsonl" if self.nbest or self.probabilities else None)

    @property
    def pre_annotates(self) -> bool:
        """Whether the output is an annotation tool's tasks, whose entities have their probabilities."""
        return self.writer.pre_annotates


def check_lines(lines: Lines | None) -> None:
    if lines not in (None, *LINES):
        raise ShardtagError(f"{option('lines')} must be one of {', '.join(LINES)}, not {lines!r:.40}")


def checked_threshold(threshold: object) -> float:
    if isinstance(threshold, bool) or not isinstance(threshold, Real) or not 0 < float(threshold) <= 1:
        raise ShardtagError(f"{option('threshold')} is a probability above 0 and up to 1, not {threshold!r:.40}")
    return float(threshold)


def check_nbest(n: int) -> None:
    if not 1 <= n <= MOST_BEST:
        raise ShardtagError(f"{option('nbest')} must be from 1 to {MOST_BEST:,}, not {n}")
