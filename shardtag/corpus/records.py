"""Sentences as records: the objects of a JSON Lines file, or the same objects held by a Python program.

A record has a "text", or "tokens", or "features". docs/tasks.md describes them.
"""

import itertools
import json
import re
from collections import Counter
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any, NamedTuple, TypeVar

from shardtag.corpus.cells import Cells
from shardtag.corpus.sources import Block, Source
from shardtag.corpus.tokens import Token

Record = Mapping[str, Any]
Result = TypeVar("Result")

_HELD_AT_ONCE = 512


class Known(NamedTuple):
    """A constraint: the text from `start` to `end` is one token, with this `tag` if there is one.

    An empty slice is a boundary between two words.
    """

    start: int
    end: int
    tag: str | None = None


@dataclass(frozen=True)
class _HeldBlock(Block):
    records: Sequence[Record] = ()

    def __len__(self) -> int:
        return len(self.records)

    def part(self, start: int, end: int) -> Block:
        return replace(self, first_line=self.first_line + start, records=self.records[start:end])

    def blanked(self, indexes: Container[int]) -> Block:
        return replace(self, records=[{"tokens": []} if i in indexes else each for i, each in enumerate(self.records)])


@dataclass(frozen=True)
class _HeldSource(Source):
    records: Iterable[Record] = ()

    def blocks(self) -> Iterator[Block]:
        records = iter(self.records)
        for first in itertools.count(1, _HELD_AT_ONCE):
            if not (batch := list(itertools.islice(records, _HELD_AT_ONCE))):
                return
            yield _HeldBlock(self.name, first, "", records=batch)

    def rereadable(self) -> Source:
        return replace(self, records=list(self.records))


def held_source(name: str, records: Iterable[Record]) -> Source:
    """Records in memory, read as a JSON Lines file would be. A fault has the record's number for its line."""

    def no_bytes() -> Any:
        raise TypeError("records in memory are no file")

    return _HeldSource(name, no_bytes, format="jsonl", records=records)


def looks_like_records(sample: list[str]) -> bool:
    return 2 * sum(bool(re.fullmatch(r'\s*\{\s*".*\}\s*', line)) for line in sample) > len(sample)


def read_records(block: Block, read: Callable[[Record], Result]) -> list[Result]:
    """What `read` makes of each line; a blank one has no tokens. Its ValueError becomes a fault of that line."""
    results = []
    for index, item in enumerate(_items(block)):
        try:
            results.append(read(_parsed(item)))
        except ValueError as error:
            raise block.fault(index, str(error)) from None
    return results


def _items(block: Block) -> Sequence[str | Record]:
    return block.records if isinstance(block, _HeldBlock) else block.lines


def _parsed(line: str | Record) -> Record:
    if not isinstance(line, str):
        return line
    try:
        record = json.loads(line) if line.strip() else {"tokens": []}
        if "\\ud" in line or "\\uD" in line:
            json.dumps(record, ensure_ascii=False).encode()
    except UnicodeEncodeError:
        raise ValueError("a string holds half of a surrogate pair") from None
    except (ValueError, RecursionError) as error:
        raise ValueError(f"this is not JSON: {getattr(error, 'msg', error)}") from None
    if not isinstance(record, dict):
        raise ValueError('expected an object such as {"tokens": [...]}')
    return record


def list_in(record: Record, name: str) -> Sequence[Any]:
    items = record.get(name)
    if isinstance(items, str | bytes | Mapping) or not isinstance(items, Iterable):
        raise ValueError(f"expected a list of {name}, found {items!r:.40}")
    return items if isinstance(items, list) else list(items)


def rows_in(record: Record, named: Sequence[str] = ("tag",)) -> list[list[str]]:
    """Each token's cells, the word first. All have as many. Of a token with names, only some fields count."""
    rows = [_row(token, named) for token in list_in(record, "tokens")]
    for row in rows:
        if not row or not row[0].strip():
            raise ValueError("a token is empty")
        if not row[0].isprintable() and re.search("[\t\n\r]", row[0]):
            raise ValueError(f"the token {row[0][:40]!r} holds a tab or a line break")
        if len(row) != len(rows[0]):
            raise ValueError(f"the token {row[0][:40]!r} has {len(row)} fields, and the first has {len(rows[0])}")
    return rows


def _row(token: Any, named: Sequence[str]) -> list[str]:
    if isinstance(token, str):
        return [token]
    if isinstance(token, Token):
        token = token._asdict()
    if isinstance(token, Mapping):
        token = [token.get("text"), *(field for field in map(token.get, named) if field is not None)]
    if not isinstance(token, Iterable):
        raise ValueError(f"a token is a string, a list of strings or an object, not {token!r:.40}")
    return list(map(cell_of, token))


def cell_of(value: Any) -> str:
    if not isinstance(value, str | Integral):
        raise ValueError(f"expected a string, found {value!r:.40}")
    return str(value)


def checked_label(label: str) -> str:
    if not label.isprintable() and any(c in "\t\n\r" or "\ud800" <= c <= "\udfff" for c in label):
        raise ValueError(f"the label {label[:40]!r} holds a tab, a line break or a surrogate")
    if not label.strip():
        raise ValueError("a label is empty")
    return label


def labelled_rows(record: Record, width: int, named: Sequence[str] = ("tag",)) -> list[list[str]]:
    """Rows of so many cells, the last of them a label."""
    rows = rows_in(record, named)
    if rows and len(rows[0]) != width:
        cause = f"expected {width} fields a token, its label last, and found {len(rows[0])}"
        raise ValueError(f"{cause}, in the sentence {record['tokens']!r:.60}")
    for row in rows:
        checked_label(row[-1])
    return rows


def word_rows(record: Record) -> list[list[str]]:
    """Rows of a word, with or without a tag."""
    rows = rows_in(record)
    if rows and len(rows[0]) > 2:
        raise ValueError(f"a token is a word, perhaps with its tag, not {rows[0]!r:.60}")
    return rows


def cells_of_rows(sentences: Sequence[Sequence[Sequence[str]]], width: int) -> Cells:
    """The first `width` cells of each row."""
    return Cells.of_columns(*([[row[column] for row in rows] for rows in sentences] for column in range(width)))


def known_in(record: Record) -> list[Known]:
    spans = []
    for item in list_in(record, "known") if record.get("known") is not None else []:
        with suppress(TypeError):
            item = Known._make(map(item.get, Known._fields)) if isinstance(item, Mapping) else Known(*item)
        offsets = isinstance(item, Known) and isinstance(item.start, Integral) and isinstance(item.end, Integral)
        if not offsets or not isinstance(item.tag, str | None):
            raise ValueError(f"a known token is a start, an end and perhaps a tag, not {item!r:.60}")
        spans.append(Known(int(item.start), int(item.end), item.tag and checked_label(item.tag)))
    return spans


def usual_width(block: Block) -> int | None:
    """How many cells the first records' tokens mostly have, with 0 for ready-made features."""
    widths: Counter[int] = Counter()
    for item in _items(block)[:100]:
        with suppress(ValueError):
            record = _parsed(item)
            widths.update([0] if "features" in record else map(len, rows_in(record)[:1]))
    return max(widths, key=widths.__getitem__, default=None)
