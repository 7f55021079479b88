"""Records of which only some slices are known, as `predict` takes them, to learn from."""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from shardtag.corpus.batch import DROPPED, KNOWN, SPACE, TAG, WORD, Batch, Known, Origin, column_layers
from shardtag.corpus.detect.sample import Sample
from shardtag.corpus.io.sources import Block
from shardtag.corpus.labels.partial import Knowledge
from shardtag.corpus.readers.base import Reader, RecordReader
from shardtag.corpus.records.batch import BLANK, read_records
from shardtag.corpus.records.fields import Record, known_in, rows_in
from shardtag.corpus.schema import ENTITY, Schema
from shardtag.corpus.spacing import cut_at
from shardtag.text.cells import Cells
from shardtag.text.pre_tokens import pre_tokens_of
from shardtag.text.tokenization import is_tokenized, may_have_tokens, split_at_slices

Rows = list[list[str]]

ALL, BOUNDS, NOTHING, UNTOKENIZED, *_ = (level.name for level in Knowledge)


@dataclass(frozen=True)
class PartialReader(RecordReader):
    """This reads partly annotated records. One without known slices gives no example."""

    name = "partial"
    reading = "JSON Lines with some known slices"

    columns: int = 1  # of a given token

    @property
    def inputs(self) -> tuple[str, ...]:
        return column_layers(self.columns)

    def with_layout(self, sample: Sample, schema: Schema) -> Reader:
        tokens = (record.get("tokens") for record in sample.records)
        match next(filter(None, tokens), None):
            case [list() | tuple() as first, *_] if first and not (schema.predicts(WORD) or schema.predicts(ENTITY)):
                return replace(self, columns=len(first))
        return self

    def read(self, block: Block, schema: Schema) -> Iterator[Batch]:
        layers: tuple[str, ...]
        if schema.predicts(ENTITY):
            layers, rows_of = (WORD, SPACE, DROPPED, TAG), _entity_rows
        elif schema.predicts(WORD):
            layers, rows_of = (WORD, TAG), _word_rows
        else:
            layers, rows_of = (*self.inputs, TAG), _token_rows
        sentences = read_records(block, partial(self._rows, rows_of=rows_of))
        yield Batch.of_rows(sentences, (*layers, KNOWN), Origin(block, self.name))

    def _rows(self, record: Record, rows_of: Callable[[str, Rows | None, list[Known]], Rows]) -> Rows:
        if record == BLANK:
            return []
        if "known" not in record or not (isinstance(record.get("text"), str) or "tokens" in record):
            raise ValueError(f'expected a "text" and its "known" slices, found {", ".join(map(str, record)):.80}')
        given = rows_in(record, ()) if "tokens" in record else None
        text = record["text"] if isinstance(record.get("text"), str) else " ".join(row[0] for row in given or ())
        known = known_in(record, "label")  # as in an entity that `predict` wrote
        if (width := len(given[0]) if given else 1) != self.columns and (known or given):
            raise ValueError(f"expected {self.columns} fields a token, found {width}")
        slices = _checked(known, text)
        return rows_of(text, given, slices) if slices else []


def _checked(slices: list[Known], text: str) -> list[Known]:
    """Validate the slices, and return them in order and without repeats."""
    slices = sorted(set(slices), key=lambda known: known[:2])
    for start, end, _ in slices:
        if not 0 <= start <= end <= len(text):
            raise ValueError(f"the slice {start}:{end} lies outside the text, which has {len(text):,} characters")
        if text[start:end] != text[start:end].strip():
            raise ValueError(f"the slice {start}:{end} starts or ends with whitespace")
    for first, second in itertools.pairwise(slices):
        if second.start < first.end:
            raise ValueError(f"the slices {first.start}:{first.end} and {second.start}:{second.end} overlap")
    return slices


def _word_rows(text: str, given: Rows | None, slices: list[Known]) -> Rows:
    """Return each known word, and each stretch between two known boundaries. Whitespace is a boundary."""
    inside_clusters = np.ones(len(text) + 1, bool)
    clusters = Cells.of_text([text])
    inside_clusters[clusters.starts()] = inside_clusters[clusters.starts() + clusters.lengths()] = False
    rows, at = [], 0
    for start, end, tag in slices:
        if any(inside_clusters[edge] and text[edge : edge + 1].strip() for edge in (start, end)):
            raise ValueError(f"the slice {start}:{end} cuts a character from its accent or its joiner")
        if len(text[start:end].split()) > 1:
            raise ValueError(f"the slice {start}:{end} holds whitespace, which always ends a word")
        rows += [[stretch, "", NOTHING] for stretch in text[at:start].split()]
        rows += [[text[start:end], tag or "", ALL if tag else BOUNDS]] * (start < end)
        at = end
    return rows + [[stretch, "", NOTHING] for stretch in text[at:].split()]


def _token_rows(text: str, given: Rows | None, slices: list[Known]) -> Rows:
    rows = given or [[word] for word in split_at_slices(text, [known[:2] for known in slices])]
    tags = {(start, end): tag for start, end, tag in slices if start < end}
    is_raw = not given and not is_tokenized(text)
    end = 0
    for row in rows:
        if (start := text.find(row[0], end)) < 0:
            raise ValueError(f"the token {row[0][:40]!r} is not in the text")
        end = start + len(row[0])
        if (start, end) not in tags:
            row += ["", UNTOKENIZED if is_raw and may_have_tokens(row[0]) else NOTHING]
        elif tag := tags.pop((start, end)):
            row += [tag, ALL]
        else:
            raise ValueError(f"the slice {start}:{end} has no tag, and so says nothing")
    for start, end in tags:
        raise ValueError(f"the slice {start}:{end}, {text[start:end]!r:.40}, is not one token")
    return rows


def _entity_rows(text: str, given: Rows | None, slices: list[Known]) -> Rows:
    """Return a row for each of the text's pre-tokens, split at the boundaries of the slices."""
    pre_token_starts, pre_token_ends, _, _ = pre_tokens_of(Cells.of_strings([text]), False)
    edges = np.array([known[:2] for known in slices])
    starts, ends = (each.tolist() for each in cut_at(pre_token_starts, pre_token_ends, edges.ravel()))
    answers = [["B", NOTHING], *[["I", NOTHING]] * len(starts)]
    for (first, last), (_, _, tag) in zip(np.searchsorted(starts, edges).tolist(), slices, strict=True):
        if tag and tag.startswith(("B-", "I-")):
            raise ValueError(f"a slice is a whole entity, so its tag is a type such as {tag[2:40]!r}, not {tag[:40]!r}")
        for token in range(first, last):
            letter = "BI"[token > first]
            answers[token] = ["O" if tag == "O" else f"{letter}-{tag}", ALL] if tag else [letter, BOUNDS]
        if first < last:
            answers[last] = ["B", NOTHING]
    tokens = zip(starts, ends, answers, strict=False)
    return [[text[start:end], " " * text[end : end + 1].isspace(), "", *answer] for start, end, answer in tokens]
