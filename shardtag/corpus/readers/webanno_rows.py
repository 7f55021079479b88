"""The rows of one sentence of WebAnno TSV 3: its tokens, and what their cells say."""

import bisect
import itertools
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from shardtag.corpus.exports.marks import Mark, Span, span_at
from shardtag.corpus.io.sources import Block

ROW = re.compile(r"(\d+-\d+)(\.\d+)?\t(\d{1,12})-(\d{1,12})\t")
# One of a cell's stacked annotations: its value, and the id that its other rows share.
_ANNOTATION = re.compile(r"((?:\\.|[^\\|])+?)(?:\[(\d+)\])?(?:\||$)")
_ESCAPE = re.compile(r"\\([\\\[\]|_;*]|->)")
_HEAD = re.compile(r"(\d+-\d+)(\[\d+_\d+\])?")
_WORD, _WORDS = re.compile(r"\S+"), re.compile(r"\S+(\s+\S+)*")


class Row(NamedTuple):
    line: int  # its index in the block
    number: str  # of its token
    is_part: bool
    start: int  # in UTF-16 units
    end: int
    text: str
    cells: list[str]


def row_at(block: Block, index: int, width: int) -> Row:
    line = block.lines[index]
    cells = line.rstrip("\t ").split("\t")
    if not (parts := ROW.match(line)) or len(cells) != width:
        raise block.fault(index, f"expected a token's number, its offsets and {width - 2} more columns")
    start, end = int(parts[3]), int(parts[4])
    # Only some versions escape a token's text.
    text = cells[2] if len(cells[2].encode("utf-16-le")) == 2 * (end - start) else _ESCAPE.sub(r"\1", cells[2])
    return Row(index, parts[1], bool(parts[2]), start, end, text, cells)


def marks_of(block: Block, rows: list[Row], columns: Sequence[tuple[int, str]]) -> list[Mark]:
    """Return the spans in some columns. Each is a place, and its layer's name if that is the label."""
    marks: dict[object, Mark] = {}
    for row, (place, layer) in itertools.product(rows, columns):
        for value, number in _ANNOTATION.findall(row.cells[place]) if row.cells[place] != "_" else ():
            mark = Mark(row.start, row.end, layer or _ESCAPE.sub(r"\1", value).strip())
            if (value == "*" and not layer) or not mark.label:
                raise block.fault(row.line, f"the span at {row.text[:40]!r} has no label in column {place + 1}")
            key = (place, number) if number else mark
            first = marks.get(key, mark)
            marks[key] = Mark(min(first.start, mark.start), max(first.end, mark.end), mark.label)
    return list(marks.values())


class SentenceText:
    """A sentence's tokens as one text, with a space wherever the document has anything between two."""

    def __init__(self, tokens: list[Row]) -> None:
        self._tokens = tokens
        gaps = [" " * (token.end < following.start) for token, following in itertools.pairwise(tokens)]
        pieces = [token.text + gap for token, gap in zip(tokens, [*gaps, ""], strict=True)]
        self.text = "".join(pieces)
        self._starts = [0, *itertools.accumulate(map(len, pieces[:-1]))]

    def place(self, offset: int) -> int:
        """Return the place in this text of one of the document's offsets."""
        index = max(bisect.bisect(self._tokens, offset, key=lambda token: token.start) - 1, 0)
        token = self._tokens[index]
        before = token.text.encode("utf-16-le")[: 2 * max(offset - token.start, 0)].decode("utf-16-le", "ignore")
        return self._starts[index] + len(before if offset < token.end else token.text)

    def spans(self, marks: Sequence[Mark]) -> list[Span]:
        placed = (Mark(self.place(mark.start), self.place(mark.end), mark.label) for mark in marks)
        return [span_at(mark, self.text) for mark in placed if self.text[mark.start : mark.end].strip()]

    def bounds(self, spans: Sequence[Span]) -> np.ndarray:
        """Return the tokens' starts and their ends. One that a span cuts is first split at its own spaces."""
        edges = sorted(edge for span in spans for edge in span[:2])

        def parts(start: int, end: int) -> Iterator[tuple[int, int]]:
            is_cut = bisect.bisect(edges, start) < bisect.bisect_left(edges, end)
            return (part.span() for part in (_WORD if is_cut else _WORDS).finditer(self.text, start, end))

        tokens = zip(self._starts, self._tokens, strict=True)
        return np.array([part for start, token in tokens for part in parts(start, start + len(token.text))], np.intp).T

    def line_at(self, place: int) -> int:
        return self._tokens[bisect.bisect(self._starts, place) - 1].line


def only_value(block: Block, token: Row, place: int) -> str:
    values = [value for value, _ in _ANNOTATION.findall(token.cells[place]) if value not in ("_", "*")]
    if len(values) != 1:
        raise block.fault(token.line, f"expected one label in column {place + 1}, found {token.cells[place][:40]!r}")
    return _ESCAPE.sub(r"\1", values[0])


def heads_of(block: Block, tokens: list[Row], place: int) -> list[str]:
    """Return each token's head. The root is its own head in the file."""
    positions = {token.number: str(position) for position, token in enumerate(tokens, 1)}
    heads = []
    for token in tokens:
        if not (head := _HEAD.fullmatch(token.cells[place])) or head[1] not in positions:
            raise block.fault(token.line, f"expected one head in this sentence, found {token.cells[place][:40]!r}")
        heads.append("0" if head[1] == token.number else positions[head[1]])
    return heads
