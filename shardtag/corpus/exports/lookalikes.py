"""Exports that have neither spans in a text nor a label for each word. No option would make them readable."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from shardtag.corpus.detect.sample import HEAD_LINES, Sample
from shardtag.corpus.exports.fields import OTHER_SPANS, SPAN_FIELDS, Fields, unwrapped
from shardtag.corpus.exports.marks import has_label, offsets_in
from shardtag.corpus.records.fields import Record
from shardtag.corpus.shapes import is_span, mostly

_ADVICE = 'give each record a "text", and "entities" that are a start, an end and a label'
_ADDRESS = re.compile(r"(/data/|(https?|s3|gs|azure-blob)://)\S+")
_DEEPEST = 8  # of the lists and fields that are searched for offsets


def refuse_lookalike(sample: Sample) -> None:
    records = sample.records[:HEAD_LINES]
    if not any(map(_has_word_labels, records)) and (kind := next(filter(None, map(_kind, records)), None)):
        raise sample.fault(f"these records look like {kind}, which ner does not read: {_ADVICE}")


def refuse_misread(sample: Sample, fields: Fields) -> None:
    """Refuse an export whose fields are found, if what they hold cannot be the texts and their spans."""
    records = list(map(unwrapped, sample.records))
    texts, marks = [], []
    for record in records:
        with suppress(ValueError):  # that is reported with its line
            texts.append(text := fields.text_in(record))
            marks += [(mark, text) for each in fields.annotations_in(record) for mark in each.marks]
    if not marks and not fields.spans and (kind := next(filter(None, map(_unread_spans, records)), None)):
        raise sample.fault(f"these records look like {kind}, which ner does not read: {_ADVICE}")
    if marks and mostly(_ADDRESS.fullmatch(text) for text in texts) and not sample.source.text_field:
        raise sample.fault(f"the field {fields.text!r} has the addresses of texts: put the texts in their place")
    is_label_copied = all(mark.label == text[mark.start : mark.end] for mark, text in marks)
    if is_label_copied and len({mark.label for mark, _ in marks}) > 2:
        raise sample.fault(f"each span's label is its own text, as {marks[0][0].label[:40]!r} is: {_ADVICE}")


def _unread_spans(record: Record) -> str | None:
    field = next(_offset_fields(record, ()), None)
    return field and f"texts with spans in an unknown layout, in the field {field[:80]!r}"


def _offset_fields(value: Any, path: tuple[str, ...]) -> Iterator[str]:
    """Yield the names of the fields that have a list of things with offsets, at any depth."""
    if len(path) > _DEEPEST:
        return
    if isinstance(value, list | tuple):
        for item in value:
            yield from _offset_fields(item, (*path, ""))
    elif isinstance(value, Mapping) and not (value.get("was_cancelled") or value.get("skipped")):
        if "" in path and None not in offsets_in(value):
            yield ".".join(filter(None, path))
        for name in (name for name in value if name not in (*OTHER_SPANS, "drafts", "sentences")):
            yield from _offset_fields(value[name], (*path, str(name)))


def _has_word_labels(record: Record) -> bool:
    """Say whether any list may label words: it has a label such as O, or is as long as another, or as a text."""
    lists = [value for value in record.values() if isinstance(value, list | tuple) and value]
    items = [item for each in lists for item in each]
    cells = (cell for item in items for cell in (item.values() if isinstance(item, Mapping) else [item]))
    flat = [len(each) for each in lists if not isinstance(each[0], Mapping | list | tuple)]
    sizes = [*flat, *(len(value.split()) for value in record.values() if isinstance(value, str))]
    is_parallel = any(size > 1 and sizes.count(size) > 1 for size in flat)
    return is_parallel or any(isinstance(cell, str) and (cell == "O" or is_span(cell)) for cell in cells)


def _kind(record: Record) -> str | None:
    texts = [value for value in record.values() if isinstance(value, str) and " " in value]
    for name, value in record.items():
        match value:
            case [first, *_] if has_label(first) and name != "tokens":
                return "words with spans that count tokens"
            case [{"text": str(mention), "label": str()}, *_] if name != "tokens" and mention in "\n".join(texts):
                return "texts with names that have no offsets"
            case [str(), *_] if name in SPAN_FIELDS and texts and "tokens" not in record:
                return "texts with categories, or with a list of names"
    return None if "tokens" in record else _unread_spans(record)
