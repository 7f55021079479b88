"""Which fields of an export hold the text and the spans, and what annotations a record has."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from shardtag.corpus.detect.sample import Sample
from shardtag.corpus.exports import label_studio, prodigy
from shardtag.corpus.exports.annotation import Annotation, marks_in
from shardtag.corpus.exports.marks import Mark, has_label, has_offsets, items_in
from shardtag.corpus.exports.offsets import is_misfit
from shardtag.corpus.records.fields import Record
from shardtag.corpus.shapes import mostly
from shardtag.errors import option

SPAN_FIELDS = ("entities", "spans", "label", "labels", "annotations", "ner", "ents", "annotation")
OTHER_SPANS = ("tokens", "sents", "known", "relations", "predictions", "versions")
_PREDICTED = re.compile("predict|suggest", re.IGNORECASE)
_DEEPEST = 3  # of fields within fields
_ANNOTATORS = ("annotator", "annotator_id", "user", "username", "completed_by")


class Fields(NamedTuple):
    """A field within another is named as in "data.body"."""

    text: str
    spans: str | None  # in Label Studio's tasks, a control tag
    is_binary: bool = False  # whether the records are Prodigy's answers to single suggestions
    has_ids: bool = False  # whether an "id" stands for one text

    def text_in(self, record: Record) -> str:
        text = _value(record, self.text)
        if text is None and label_studio.is_task(record):  # a task has the fields of the file that it came from
            text = max((each for each in record["data"].values() if isinstance(each, str)), key=len, default=None)
        if not isinstance(text, str):
            raise ValueError(f'expected a "{self.text}" with its spans, found {", ".join(map(str, record)):.80}')
        return text

    def annotations_in(self, record: Record) -> list[Annotation]:
        """Return none if the record says that nobody has annotated it."""
        if label_studio.is_task(record) and self.text.startswith("data."):
            return label_studio.task_annotations(record, self.spans)
        if record.get("known") and not any(name in record for name in (*SPAN_FIELDS, self.spans)):
            raise ValueError(f'it has only "known" slices: give each such file its own {option("partial")}')
        if self.spans == "annotation" and record.get("annotation", ()) is None:  # in Argilla and Dataturks
            return []
        items = self._items(record)
        if prodigy.is_answer(record):
            return prodigy.answer_annotations(record, items, self.is_binary)
        if label_studio.is_row(record):
            return label_studio.row_annotations(record, items)
        by_annotator: dict[str, list[Any]] = {}
        for item in items:  # doccano once had all users' spans in one list
            by_annotator.setdefault(str(item.get("user", "")) if isinstance(item, dict) else "", []).append(item)
        named = next((str(record[name]) for name in _ANNOTATORS if record.get(name) is not None), "")
        is_truth = record.get("ground_truth") is True
        return [
            Annotation(marks_in(own), user or named, bool(named), is_truth)
            for user, own in (by_annotator or {"": []}).items()
        ]

    def _items(self, record: Record) -> Sequence[Any]:
        """Files that were joined may have their spans under several of the usual names."""
        if (self.spans in SPAN_FIELDS and self.spans not in record) or self.spans is None:
            lists = (record.get(name) for name in SPAN_FIELDS)
            return next((each for each in lists if isinstance(each, list | tuple) and each), ())
        return items_in(_value(record, self.spans))


def unwrapped(record: Record) -> Record:
    """Make a record of one of spaCy's examples, which are pairs of a text and a dict."""
    match record.get("tokens"):
        case [str(text), Mapping() as marks]:
            return {"text": text, **marks}
    return record


def _value(record: Record, name: str) -> Any:
    if name in record:
        return record[name]
    outer, _, inner = name.partition(".")
    return _value(record[outer], inner) if inner and isinstance(record.get(outer), Mapping) else None


def _flattened(record: Record, depth: int = _DEEPEST) -> Iterator[tuple[str, Any]]:
    for name, value in record.items():
        yield str(name), value
        if depth > 1 and isinstance(value, dict | Mapping):
            yield from ((f"{name}.{inner}", each) for inner, each in _flattened(value, depth - 1))


def _span_lists(record: Record) -> dict[str, Sequence[Any]]:
    """Return the fields of a record that have spans."""
    if label_studio.is_task(record) and (controls := label_studio.controls_in(record)):
        return dict(controls)
    found = {}
    for name, value in _flattened(record):
        if value and name not in OTHER_SPANS and (not isinstance(value, str) or value.startswith("[")):
            with suppress(ValueError):
                items = items_in(value)
                if items and (has_label(items[0]) or (name in SPAN_FIELDS and has_offsets(items[0]))):
                    found[name] = items
    return found


def has_spans(sample: Sample) -> bool:
    """Say whether the records have a text, and no label for each of its words."""
    records = list(map(unwrapped, sample.records))
    for record in records:
        lists = [record[name] for name in SPAN_FIELDS if isinstance(record.get(name), list | tuple)]
        if any(
            not isinstance(items[0], Mapping | list | tuple) and not has_offsets(items[0]) for items in lists if items
        ):
            return bool(_span_lists(record)) and _has_text(record)
        if _has_text(record) and (any(lists) or (_span_lists(record) and not _has_words(record))):
            return True
        if _has_words(record):
            return False
    return any(label_studio.is_row(record) or _has_text(record) for record in records[:1])


def _has_words(record: Record) -> bool:
    tokens = record.get("tokens")
    return isinstance(tokens, list | tuple) and bool(tokens) and not isinstance(tokens[0], Mapping)


def _has_text(record: Record) -> bool:
    if isinstance(record.get("text", record.get("data")), str | Mapping):
        return True
    return not _has_words(record) and bool(_span_lists(record))


def find_fields(sample: Sample, takes_predictions: bool) -> Fields:
    records = list(map(unwrapped, sample.records))
    if not records:
        return Fields("text", None)
    lists = list(map(_span_lists, records))
    if not (takes_predictions or sample.source.span_field):
        lists = _without_predictions(sample, lists)
    has_tasks = any(label_studio.is_task(record) and label_studio.controls_in(record) for record in records)
    spans = _span_field(sample, records, lists, has_tasks)
    items = [next(iter(each.values()), ()) if spans is None else each.get(spans, ()) for each in lists]
    text = _text_field(sample, records, items)
    texts = [_value(record, text) for record in records]
    named = {(str(record.get("id")), str(text)) for record, text in zip(records, texts, strict=True) if "id" in record}
    is_binary = prodigy.are_binary(list(zip(records, texts, items, strict=True)))
    return Fields(text, spans, is_binary, has_ids=len(dict(named)) == len(named))


def _without_predictions(sample: Sample, lists: list[dict[str, Sequence[Any]]]) -> list[dict[str, Sequence[Any]]]:
    kept = [{name: items for name, items in each.items() if not _PREDICTED.search(name)} for each in lists]
    if any(lists) and not any(kept):
        name = next(name for each in lists for name in each)
        advice = f"only if people have checked them, give {option('span_field', name)}"
        raise sample.fault(f"the only spans that can be read are a model's, by the name of their field: {advice}")
    return kept


def _span_field(
    sample: Sample, records: list[Record], lists: list[dict[str, Sequence[Any]]], has_tasks: bool
) -> str | None:
    names = list(dict.fromkeys(name for each in lists for name in each))
    if wanted := sample.source.span_field:
        if has_tasks and wanted == "annotations":
            return None
        if wanted in names or (not has_tasks and any(_is_list(_value(record, wanted)) for record in records)):
            return wanted
        found = f"spans are in {', '.join(names):.200}" if names else f"they have {_field_names(records)}"
        raise sample.fault(f"{option('span_field')}: no record has spans in a field {wanted!r}; {found}")
    if has_tasks:
        return None
    usual = [name for name in SPAN_FIELDS if name in names]
    first, *others = usual or names or [""]
    rivals = [name for name in others if not usual or any(_differ(each, first, name) for each in lists)]
    if rivals and not sample.source.is_output:
        choices = " or ".join(option("span_field", name) for name in (first, *rivals))
        raise sample.fault(f"several fields have spans: choose with {choices}")
    return first or None


def _is_list(value: Any) -> bool:
    with suppress(ValueError):
        return value not in (None, "") and all(map(has_offsets, items_in(value)))
    return False


def _differ(lists: dict[str, Sequence[Any]], one: str, other: str) -> bool:
    with suppress(KeyError, ValueError):
        return {mark[:3] for mark in marks_in(lists[one])} != {mark[:3] for mark in marks_in(lists[other])}
    return False


def _text_field(sample: Sample, records: list[Record], items: list[Sequence[Any]]) -> str:
    strings = (name for record in records for name, value in _flattened(record) if isinstance(value, str))
    names = [name for name in dict.fromkeys(strings) if not any(_is_list(_value(each, name)) for each in records[:20])]
    if wanted := sample.source.text_field:
        alike = [name for name in names if name.casefold().removeprefix("data.") == wanted.casefold()]
        if wanted not in names and not alike:
            cause = f"no record has a text in a field {wanted!r}; they have {_field_names(records)}"
            raise sample.fault(f"{option('text_field')}: {cause}")
        return wanted if wanted in names else alike[0]
    if any(map(label_studio.is_task, records)) and "text" not in names:
        names = [name for name in names if name.startswith("data.")]
    if usual := [name for name in ("text", "data.text", "data") if name in names]:
        names = [usual[0], *(name for name in names if name != usual[0])]
    if not names:
        raise sample.fault(f"these records have spans, but no text: they have {_field_names(records)}")
    if not any(items):
        return usual[0] if usual else max(names, key=lambda name: sum(map(len, _texts(records, name))))
    # Whatever the offsets count, most spans start within the text, and a copy of a span is in it.
    marked = [(record, marks) for record, written in zip(records, items, strict=True) if (marks := _good(written))]
    possible = [name for name in names if _may_hold(name, marked)]
    if usual and (usual[0] in possible or not possible):
        return usual[0]
    misfits = {name: _misfits(name, marked) for name in possible or names}
    best, *others = sorted(misfits, key=misfits.__getitem__)
    rivals = [name for name in others if misfits[name] <= 2 * misfits[best]]
    if rivals := [name for name in rivals if _texts(records, name) != _texts(records, best)]:
        choices = " or ".join(option("text_field", name) for name in (best, *rivals))
        raise sample.fault(f"several fields could be the text of these spans: choose with {choices}")
    return best


def _good(items: Sequence[Any]) -> list[Mark]:
    with suppress(ValueError):
        return marks_in(items)
    return []


def _texts(records: Sequence[Record], name: str) -> list[str]:
    return [text if isinstance(text := _value(record, name), str) else "" for record in records]


def _placed(name: str, marked: list[tuple[Record, list[Mark]]]) -> list[tuple[Mark, str]]:
    texts = _texts([record for record, _ in marked], name)
    return [(mark, text) for text, (_, marks) in zip(texts, marked, strict=True) for mark in marks]


def _may_hold(name: str, marked: list[tuple[Record, list[Mark]]]) -> bool:
    def may_hold(mark: Mark, text: str) -> bool:
        is_long_enough = mark.end <= len(text) + 1 or mark.end <= len(text.encode(errors="replace")) + 1
        return is_long_enough and all(word in text for word in (mark.copy or "").replace("\\n", " ").split())

    return mostly(may_hold(*each) for each in _placed(name, marked))


def _misfits(name: str, marked: list[tuple[Record, list[Mark]]]) -> int:
    """Count the marks that fit neither as they are, nor with inclusive ends."""
    placed = _placed(name, marked)
    return sum(is_misfit(mark, text) and is_misfit(mark._replace(end=mark.end + 1), text) for mark, text in placed)


def _field_names(records: list[Record]) -> str:
    return f"{', '.join(dict.fromkeys(name for record in records for name, _ in _flattened(record))):.200}"
