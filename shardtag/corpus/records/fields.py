"""The fields of a record: reading and checking them, and writing them as JSON."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from numbers import Integral
from typing import Any

from shardtag.corpus.batch import Known
from shardtag.corpus.tokens import Token
from shardtag.errors import quoted

Record = Mapping[str, Any]

json_text = json.JSONEncoder(ensure_ascii=False, check_circular=False).encode


def check_encodable(text: str) -> None:
    try:
        text.encode()
    except UnicodeEncodeError:
        raise ValueError("a string holds half of a surrogate pair") from None


def list_in(record: Record, name: str) -> Sequence[Any]:
    items = record.get(name)
    if isinstance(items, str | bytes | Mapping) or not isinstance(items, Iterable):
        raise ValueError(f"expected a list of {name}, found {quoted(repr(items)[:40])}")
    return items if isinstance(items, list) else list(items)


def rows_in(record: Record, named: Sequence[str] = ("tag",)) -> list[list[str]]:
    """Return equally many cells for each token, the word first. An object gives its text and the `named` fields."""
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
        raise ValueError(f"the label {quoted(repr(label[:40]))} holds a tab, a line break or a surrogate")
    if not label.strip():
        raise ValueError("a label is empty")
    return label


def known_in(record: Record, other_tag: str = "tag") -> list[Known]:
    """Return a record's known slices. `other_tag` names the field that stands in for a missing tag."""
    spans = []
    for item in list_in(record, "known") if record.get("known") is not None else []:
        with suppress(TypeError):
            if isinstance(item, Mapping):
                item = item.get("start"), item.get("end"), item.get("tag", item.get(other_tag))
            item = Known(*item)
        offsets = isinstance(item, Known) and isinstance(item.start, Integral) and isinstance(item.end, Integral)
        if not offsets or not isinstance(item.tag, str | None):
            raise ValueError(f"a known token is a start, an end and perhaps a tag, not {quoted(repr(item)[:60])}")
        spans.append(Known(int(item.start), int(item.end), item.tag and checked_label(item.tag)))
    return spans


def json_line(value: Any) -> str:
    return on_one_line(json_text(value)) + "\n"


def on_one_line(text: str) -> str:
    """Escape the line separators that JSON allows in a string, since many programs would end a line at them."""
    for character in "\x85\u2028\u2029":
        text = text.replace(character, f"\\u{ord(character):04x}")
    return text
