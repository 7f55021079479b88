"""Records with parallel lists, as Hugging Face's datasets have them: {"tokens": [...], "ner_tags": [...]}."""

import ast
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from shardtag.corpus.batch import FEATURES, HEAD, TAG, WORD, Batch, Origin
from shardtag.corpus.detect.profiles import WORD_NAMES, ColumnProfile, plain_name
from shardtag.corpus.detect.roles import RoleFinder
from shardtag.corpus.detect.sample import HEAD_LINES, Sample
from shardtag.corpus.io.sources import Block
from shardtag.corpus.readers.base import Reader, RecordReader
from shardtag.corpus.readers.conllu import check_filled
from shardtag.corpus.records.batch import BLANK, read_records
from shardtag.corpus.records.fields import Record, cell_of, checked_label, rows_in
from shardtag.corpus.schema import ENTITY, Schema
from shardtag.corpus.shapes import is_span, mostly
from shardtag.errors import option, quoted

# Python, numpy and JSON all write a list so, with or without commas.
_ITEM = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|[^\s,'"]+""")


@dataclass(frozen=True)
class ListsReader(RecordReader):
    name = "lists"

    fields: dict[str, str] = field(default_factory=dict)  # of each layer

    def with_layout(self, sample: Sample, schema: Schema) -> Reader:
        records = [_lists_in(record) for record in sample.records[:HEAD_LINES]]
        words = _word_field(records, sample, schema)
        columns = _parallel_columns(records, words, sample.source.layout.label)
        if schema.gold and len(columns) == 1 and not schema.predicts_only(WORD):
            advice = f"name them with {option('label_column')}"
            raise sample.fault(f"no field has a label for each of the words in {words!r}: {advice}")
        roles = RoleFinder(columns, sample, schema, self.name).roles()
        fields = {layer: columns[index].reference for layer, index in roles.columns.items()}
        numbered = TAG in fields and schema.gold and columns[roles.columns[TAG]].numbers
        names = _names(sample, schema, fields[TAG]) if numbered else []
        return replace(self, fields=fields, layout=replace(roles.layout, names=names, width=None))

    def read(self, block: Block, schema: Schema) -> Iterator[Batch]:
        layers = schema.layers()
        if not self.fields.keys() >= {*layers}:
            raise block.fault(0, schema.needs)
        sentences = read_records(block, partial(self._rows, layers=layers))
        batch = Batch.of_rows(sentences, layers, Origin(block, self.name))
        yield check_filled(batch, schema) if schema.gold and schema.predicts(HEAD) else batch

    def _rows(self, record: Record, layers: tuple[str, ...]) -> list[list[str]]:
        if record == BLANK:
            return []
        lists = _lists_in(record)
        names = [self.fields[layer] for layer in layers]
        for name in names:
            if name not in lists:
                raise ValueError(f"expected a list in the field {name!r}, found {record.get(name)!r:.40}")
            if len(lists[name]) != len(lists[names[0]]):
                raise ValueError(f"{names[0]!r} has {len(lists[names[0]])} items, but {name!r} has {len(lists[name])}")
        rows = rows_in({"tokens": list(zip(*(lists[name] for name in names), strict=True))})
        for row in rows if TAG in layers else ():
            checked_label(row[layers.index(TAG)])
        return rows


def has_lists(sample: Sample, schema: Schema) -> bool:
    """Say whether records are not our own, but have their words and labels in fields of their own."""
    first = next((record for record in sample.records if record != BLANK), None)
    if first is None or schema.reads(FEATURES) or "features" in first or (schema.predicts(WORD) and not schema.gold):
        return False
    if sample.source.layout.has_columns:
        return True
    if not schema.gold:
        is_ours = "text" in first or "tokens" in first
        is_learnt = schema.layout.format == ListsReader.name and schema.layout.word in first
        return is_learnt or (not is_ours and any(plain_name(name) in WORD_NAMES[:-2] for name in first))
    tokens = first.get("tokens")
    if not isinstance(tokens, list):
        return "tokens" not in first or isinstance(tokens, str)
    only_words = all(isinstance(token, str) for token in tokens) and not schema.predicts_only(WORD) and len(first) > 1
    return only_words or any(isinstance(token, Mapping) and not {"text", "tag"} <= token.keys() for token in tokens[:1])


def _word_field(records: list[dict[str, Sequence[Any]]], sample: Sample, schema: Schema) -> str:
    names = list(dict.fromkeys(name for record in records for name in record))
    by_name = {name.casefold(): name for name in names} | {name: name for name in names}
    if wanted := sample.source.layout.word:
        by_number = names[int(wanted) - 1] if wanted.isdecimal() and 0 < int(wanted) <= len(names) else None
        if found := by_name.get(wanted) or by_name.get(wanted.casefold()) or by_number:
            return found
        cause = f"there is no field {wanted!r}; records have {quoted(', '.join(names))}"
        raise sample.fault(f"{option('word_column')}: {cause}")
    if schema.layout.word in names:
        return schema.layout.word
    usual = [name for wanted in WORD_NAMES for name in names if plain_name(name) == wanted]
    if usual or "1" in names:  # a table with no header
        return usual[0] if usual else names[0]
    advice = f"name one with {option('word_column')}" if schema.gold else f"name a text with {option('text_field')}"
    lists = quoted(", ".join(names)) if names else "no lists"
    raise sample.fault(f"no field seems to hold the words: {advice}; records have {lists}")


def _parallel_columns(records: list[dict[str, Sequence[Any]]], words: str, label: str | None) -> list[ColumnProfile]:
    """Return the words, and the fields that have an item for each of them."""
    records = [record for record in records if record.get(words)]
    columns: list[ColumnProfile] = []
    for name in dict.fromkeys(name for record in records for name in record):
        parallel = [record[name] for record in records if len(record.get(name, ())) == len(record[words])]
        is_copy = name != words and all(record.get(name) == record[words] for record in records)
        if (2 * len(parallel) >= len(records) and not is_copy) or name == label:
            with suppress(ValueError):
                values = [cell_of(item) for items in parallel for item in items]
                columns.append(ColumnProfile(len(columns), name, values))
    return columns or [ColumnProfile(0, words, [])]


def _names(sample: Sample, schema: Schema, field: str) -> list[str]:
    """Return the file's names for its numbered labels. If it has none, the user or the model must have them."""
    if sample.arrow:
        from shardtag.corpus.records.parquet import label_names

        if names := label_names(sample.arrow, field):
            return names
    if not (sample.source.layout.names or schema.layout.names or "0" in schema.labels or "1" in schema.labels):
        cause = f"the labels in {quoted(repr(field))} are numbers"
        if schema.predicts(ENTITY):
            raise sample.fault(f"{cause}, which mark no entities: give their names with {option('labels')}")
        if not sample.source.layout.label:
            advice = f"give their names with {option('labels')}, or to learn them so, {option('label_column', field)}"
            raise sample.fault(f"{cause}: {advice}")
    return []


def _lists_in(record: Record) -> dict[str, Sequence[Any]]:
    """Return the fields that can be read as lists. A list of objects gives one for each of their fields."""
    lists: dict[str, Sequence[Any]] = {}
    for name, value in record.items():
        if isinstance(value, str):
            lists[name] = _items(value)
        elif isinstance(value, list) and value and all(isinstance(item, Mapping) for item in value):
            lists = {key: [item.get(key) for item in value] for key in value[0]} | lists
        elif isinstance(value, list):
            lists[name] = value
    return lists


def _items(cell: str) -> list[str]:
    """Parse a list that was saved as text: in brackets, between spaces, or if it is labels, between commas."""
    cell = cell.strip()
    if re.match(r"""\[\s*(['"\]]|-?\d+[\s,\]])""", cell) and cell.endswith("]"):
        with suppress(ValueError, SyntaxError):
            return [_unquoted(item) for item in _ITEM.findall(cell[1:-1])]
    by_commas = [item.strip() for item in cell.split(",")]
    are_labels = len(by_commas) > 1 and all(len(item.split()) == 1 for item in by_commas)
    return by_commas if are_labels and (" " not in cell or mostly(map(is_span, by_commas))) else cell.split()


def _unquoted(item: str) -> str:
    if item[0] not in "'\"":
        return item
    if "\\" not in item:
        return item[1:-1]
    # JSON writes a character beyond U+FFFF as two halves.
    return str(ast.literal_eval(item.replace("\\/", "/"))).encode("utf-16", "surrogatepass").decode("utf-16")
