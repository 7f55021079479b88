"""Texts with spans marked by their offsets, in code points: records of a "text" and its "entities" or "spans"."""

import bisect
import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from shardtag.corpus.batch import DROPPED, SPACE, TAG, WORD, Batch, Offsets, Origin
from shardtag.corpus.exports.marks import Span, items_in, marks_of, span_at
from shardtag.corpus.io.sentence_blocks import PARAGRAPH_BREAK
from shardtag.corpus.io.sources import Block
from shardtag.corpus.labels.overlaps import MARK, overlap_line
from shardtag.corpus.labels.partial import Knowledge
from shardtag.corpus.labels.variants import type_key
from shardtag.corpus.lines import has_line_break
from shardtag.corpus.readers.base import RecordReader
from shardtag.corpus.records.batch import BLANK, read_records
from shardtag.corpus.records.fields import Record
from shardtag.corpus.schema import Schema
from shardtag.corpus.spacing import PARAGRAPH_END, cut_at
from shardtag.text.cells import Cells
from shardtag.text.folding.typography import visible_length
from shardtag.text.pre_tokens import pre_tokens_of


class Tokens(NamedTuple):
    starts: list[int]
    columns: tuple[list[str], ...]  # each token's word, the space after it, its label, and its cell of DROPPED

    def within(self, start: int, end: int) -> range:
        """Return the tokens that overlap a stretch of the text, which starts in one."""
        return range(max(bisect.bisect(self.starts, start) - 1, 0), bisect.bisect_left(self.starts, end))

    def mark_unknown(self, stretches: Iterable[Sequence[int]], level: Knowledge) -> list[str]:
        """Relabel the tokens in some stretches but in no entity, as corpus/labels/partial.py says. Return KNOWN."""
        words, _, labels, _ = self.columns
        known = [Knowledge.ALL.name] * len(words)
        for start, end in stretches:
            for token in self.within(start, end):
                if labels[token] == "O":
                    known[token] = level.name
                    labels[token] = "I" if token and known[token - 1] == known[token] else "B"
        return known


_NO_TOKENS = Tokens([], ([], [], [], []))


@dataclass(frozen=True)
class SpansReader(RecordReader):
    """The tokens are the text's pre-tokens, split at the spans' boundaries."""

    name = "spans"
    record_is_document = True

    @property
    def reading(self) -> str:
        return f"{self.stored_as} with spans by their offsets"

    def read(self, block: Block, schema: Schema) -> Iterator[Batch]:
        yield self.batch_of(block, read_records(block, partial(tokens_in, scoring=schema.scoring)))

    def batch_of(self, block: Block, sentences: Sequence[Tokens]) -> Batch:
        layers = (WORD, SPACE, TAG, DROPPED)
        cells = Cells.of_columns(*([each.columns[column] for each in sentences] for column in range(len(layers))))
        return Batch.of_cells(cells, layers, Origin(block, self.name))


def tokens_in(record: Record, scoring: bool) -> Tokens:
    if record == BLANK:
        return _NO_TOKENS
    if not isinstance(text := record.get("text"), str):
        raise ValueError(f'expected a "text" with its spans, found {", ".join(map(str, record)):.80}')
    items = items_in(record.get("entities", record.get("spans")))
    checked = (span_at(mark, text) for item in items for mark in marks_of(item))
    starts, ends, _, _ = pre_tokens_of(Cells.of_strings([text]), False)
    return tagged_tokens(text, starts, ends, checked, scoring)


def tagged_tokens(text: str, own_starts: Offsets, own_ends: Offsets, spans: Iterable[Span], scoring: bool) -> Tokens:
    """Split a text's tokens at the boundaries of spans, and label them. Of overlaps, the longest is tagged."""
    distinct = {(span.start, span.end, type_key(span.label)): span for span in spans}
    by_length = sorted(distinct.values(), key=lambda span: (span.start - span.end, span.start))
    tagged, dropped = _without_overlaps(by_length, len(text))
    edges = np.array([edge for span in sorted(tagged) for edge in (span.start, span.end)], np.intp)
    starts, ends = (each.tolist() for each in cut_at(own_starts, own_ends, edges))
    labels = ["O"] * len(starts)
    for span in tagged:
        for token in range(bisect.bisect_left(starts, span.start), bisect.bisect_left(starts, span.end)):
            labels[token] = f"{'BI'[starts[token] > span.start]}-{span.label}"
    gaps = [text[end:start] for end, start in zip(ends, [*starts[1:], len(text)], strict=False)]
    spaces = [PARAGRAPH_END if len(gap) > 1 and PARAGRAPH_BREAK.search(gap) else " " * bool(gap) for gap in gaps]
    if scoring and has_line_break(text):  # a model is scored on the lines that it would be given
        spaces = [gap if space == " " else space for gap, space in zip(gaps, spaces, strict=True)]
    words = [text[start:end] for start, end in zip(starts, ends, strict=True)]
    return Tokens(starts, (words, spaces, labels, _overlap_cells(dropped, text, starts, scoring)))


def _without_overlaps(spans: list[Span], length: int) -> tuple[list[Span], list[Span]]:
    """Return the spans that overlap no earlier one of those, and the others."""
    is_taken = bytearray(length)
    kept, dropped = [], []
    for span in spans:
        if 1 in is_taken[span.start : span.end]:
            dropped.append(span)
        else:
            is_taken[span.start : span.end] = b"\1" * (span.end - span.start)
            kept.append(span)
    return kept, dropped


def _overlap_cells(spans: list[Span], text: str, starts: list[int], scoring: bool) -> list[str]:
    """Return the cells of DROPPED for the tokens with these starts."""
    if not spans:
        return [""] * len(starts)
    visible = [0, *itertools.accumulate(map(visible_length, text))]
    cells: list[list[str]] = [[] for _ in starts]
    for start, end, name in spans:
        token = bisect.bisect(starts, start) - 1
        before = visible[starts[token]]
        cells[token].append(overlap_line(name, visible[start] - before, visible[end] - before) if scoring else MARK)
    return list(map("".join, cells))
