"""Spans as records have them: the shapes in which they are written, and their check against the text."""

import ast
import json
import re
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from numbers import Integral
from typing import Any, NamedTuple

from shardtag.corpus.records.fields import checked_label

_STARTS = (
    *("start", "start_offset", "begin", "start_char", "startOffset", "start_idx", "start_index", "start_pos"),
    *("start_position", "startPos", "BeginOffset"),
)
_ENDS = (
    *("end", "end_offset", "end_char", "endOffset", "end_idx", "end_index", "end_pos", "stop"),
    *("end_position", "endPos", "EndOffset"),
)
_PAIRS = ("span", "offsets", "offset", "position", "points")
_LABELS = (
    *("label", "labels", "type", "tag", "entity_type", "entity_group", "category"),
    *("class", "Type", "displayName", "obj", "entity"),
)
_KINDS_OF_ITEM = ("span", "entity", "annotation")  # as a type, they say what an item is, and not its label
_COPIES = ("text", "name", "mention", "surface")
_DIGITS = re.compile(r"[0-9]{1,12}")
_BIO = re.compile(r"[BI]-.+")


class Span(NamedTuple):
    start: int
    end: int
    label: str


class Mark(NamedTuple):
    """A span with its offsets as they are written, whatever they count."""

    start: int
    end: int
    label: str
    copy: str | None = None  # of its text


def items_in(value: Any) -> Sequence[Any]:
    """Return the items of a field that holds spans."""
    match value:
        case list() | tuple():
            return value
        case None | "":
            return ()
        case str() if value.lstrip().startswith("["):  # a table's cell, as JSON or as Python prints it
            for parse in (json.loads, ast.literal_eval):
                with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                    return list(parse(value.strip()))
        case {"start": list()} if all(isinstance(column, list) for column in value.values()):  # a list for each key
            return [dict(zip(value, row, strict=True)) for row in zip(*value.values(), strict=True)]
        case Mapping() if all(map(_are_pairs, value.values())):  # by type
            return [[*pair, label] for label, pairs in value.items() for pair in pairs]
        case Mapping() if all(map(_has_pairs, value.values())):  # CLUENER's, by type and name
            places = ((label, *name) for label, names in value.items() for name in names.items())
            return [{"span": pair, "label": label, "text": name} for label, name, pairs in places for pair in pairs]
    raise ValueError(f"expected a list of spans, found {value!r:.40}")


def _are_pairs(value: Any) -> bool:
    return isinstance(value, list | tuple) and all(isinstance(pair, list | tuple) and len(pair) == 2 for pair in value)


def _has_pairs(value: Any) -> bool:
    return isinstance(value, Mapping) and all(map(_are_pairs, value.values()))


def marks_of(item: Any) -> list[Mark]:
    """Return a mark for each label of one written span."""
    match _parts(item):
        case [int() | Integral() as start, int() | Integral() as end, labels, copy] if 0 <= int(start) <= int(end):
            labels = labels if isinstance(labels, list) else [labels]
            if labels and all(isinstance(label, str) for label in labels):
                copy = copy if isinstance(copy, str) else None
                return [Mark(int(start), int(end), checked_label(label).strip(), copy) for label in labels]
    raise ValueError(f"a span is a start, a later end and a label's name, not {item!r:.60}")


def _parts(item: Any) -> tuple[Any, ...]:
    if isinstance(item, dict | Mapping):  # an abstract class is slow to test, so the usual one comes first
        return *map(_whole, offsets_in(item)), _label_in(item), _first(item, _COPIES)
    match item:
        case [str(label), start, end]:
            return start, end, label, None
        case [start, end, label]:
            return _whole(start), _whole(end), label, None
        case [int(start), int(end), str(label), str(copy)]:
            return start, end, label, copy
    return (item.start, item.end, item.label, None) if hasattr(item, "label") else ()


def _label_in(item: Mapping[str, Any]) -> Any:
    label = _first(item, _LABELS)
    if label is item.get("type") and str(label).lower() in _KINDS_OF_ITEM:
        return _first(item, [name for name in _LABELS if name not in ("type", "entity")]) or label
    return label


def offsets_in(item: Mapping[str, Any]) -> tuple[Any, Any]:
    """Return a span's start and end, which may be in a field of their own."""
    if (start := _first(item, _STARTS)) is not None:
        return start, _first(item, _ENDS)
    match _first(item, _PAIRS), item.get("length"):
        case int(start), int(length):
            return start, start + length
        case [Mapping() as inner] | (Mapping() as inner), _:
            return _first(inner, _STARTS), _first(inner, _ENDS)
        case [[start, end]] | [start, end], _:
            return start, end
    return None, None


def _whole(offset: Any) -> Any:
    """Data frames and spreadsheets write 5 as 5.0 or "5"."""
    is_whole = (type(offset) is float and offset.is_integer()) or (type(offset) is str and _DIGITS.fullmatch(offset))
    return int(offset) if is_whole else offset


def _first(item: Mapping[str, Any], names: Sequence[str]) -> Any:
    for name in names:
        if (value := item.get(name)) is not None:
            return value
    return None


def has_offsets(item: Any) -> bool:
    """Say whether an item is meant as a span, even if it is a bad one."""
    parts = _parts(item)
    return bool(parts) and isinstance(parts[0], Integral) and isinstance(parts[1], Integral)


def has_label(item: Any) -> bool:
    return has_offsets(item) and isinstance(_parts(item)[2], str | list)


def are_bio(labels: Collection[str]) -> bool:
    """Say whether all of a file's labels are those of single words, such as B-PER. One alone may be a type."""
    return len(labels) > 1 and all(label == "O" or _BIO.fullmatch(label) for label in labels)


def joined_bio(marks: Sequence[Mark], text: str) -> list[Mark]:
    """Return the entities that some marks with labels such as B-PER and I-PER make up."""
    entities: list[Mark] = []
    for start, end, label, _ in sorted(marks):
        last = entities[-1] if entities and label.startswith("I-") else None
        continues = last and last.label == label[2:] and last.end <= start and not text[last.end : start].strip()
        entities.append(Mark(entities.pop().start if continues else start, end, label[2:]))
    return entities


def agrees(marked: str, copy: str | None) -> bool:
    # Label Studio's copy has a backslash and an n for a line break.
    return copy is None or marked == copy or marked.split() in (copy.split(), copy.replace("\\n", " ").split())


def checked_span(item: Any, text: str) -> Span:
    """Return the span of an item whose offsets count code points."""
    return span_at(marks_of(item)[0], text)


def span_at(mark: Mark, text: str) -> Span:
    """Return the span without whitespace at its edges, if the text has it."""
    start, end, label, copy = mark
    marked = text[start:end]
    if not 0 <= start < end:
        raise ValueError(f"a span is a start, a later end and a label's name, not {(start, end, label)!r:.60}")
    if end > len(text) or not agrees(marked, copy):
        raise ValueError(f"the span {start}:{end} {_mismatch(mark, text)}")
    if not marked.strip():
        raise ValueError(f"the span {start}:{end} is only whitespace")
    return Span(end - len(marked.lstrip()), start + len(marked.rstrip()), label)


def _mismatch(mark: Mark, text: str) -> str:
    start, end, _, copy = mark
    units = text.encode("utf-16-le", "surrogatepass")
    if 2 * end <= len(units) and agrees(units[2 * start : 2 * end].decode("utf-16-le", "replace"), copy):
        return "counts UTF-16 units, in which an emoji is two: offsets must count code points"
    if end > len(text):
        return f"ends beyond the text, which has {len(text):,} characters"
    return f"is {text[start:end][:40]!r}, but the record says {copy!r:.40}"
