"""Writing texts with each entity replaced by its type, as in "[PER] left [LOC]". Nothing is added to a record."""

import re
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from typing import Any, ClassVar

from shardtag.corpus.annotations import Entity, entities_of, texts_of
from shardtag.corpus.batch import FEATURES, Batch
from shardtag.corpus.io.sources import Block, Source
from shardtag.corpus.readers.base import Reader, RecordReader
from shardtag.corpus.readers.documents import DocumentsReader
from shardtag.corpus.readers.prose import ProseReader
from shardtag.corpus.readers.sentences import SentencesReader
from shardtag.corpus.readers.text import TextReader
from shardtag.corpus.readers.tool_tasks import objects_in
from shardtag.corpus.records.batch import Fault, RecordBatch
from shardtag.corpus.records.csv_records import ShortRow
from shardtag.corpus.records.fields import Record, json_text, on_one_line
from shardtag.corpus.schema import Schema
from shardtag.corpus.writers.answers import Fields
from shardtag.corpus.writers.jsonl import JsonlWriter, members_of
from shardtag.errors import ShardtagError, option, without_quotes

# Fields in which we and the annotation tools keep pieces of a text.
_ANNOTATIONS = ("entities", "tokens", "sentences", "nbest", "known", "spans", "annotations", "predictions")
_WORD = re.compile(r"\w+")
_OPTION = option("output", "redacted")
_REFUSAL = "cannot redact this record: "


class RedactedWriter(JsonlWriter):
    """Plain text comes back as plain text, and a record with its other fields as they were."""

    name = "redacted"
    adds_fields = False
    refused_settings: ClassVar = {
        "select": "records to annotate must be whole",
        "output_field": "it replaces the text where it stands",
    }

    @classmethod
    def check(cls, schema: Schema) -> None:
        if not schema.has_entities:
            raise ShardtagError(f"{_OPTION} is for models that find entities, such as those of ner")

    @classmethod
    def guard(cls) -> AbstractContextManager[None]:
        """Logs are kept where the text must not be."""
        return without_quotes(f"to see the input here, leave out {_OPTION}")

    @classmethod
    def screened(cls, source: Source, reader: Reader, blocks: Iterator[Block]) -> Iterator[Block]:
        # Any other format has its words in further places, such as lemmas, features and comments.
        if type(reader) not in (TextReader, ProseReader, DocumentsReader, SentencesReader):
            cause = f"{_OPTION} is for plain text and records with a text, and this file has tokens or a tool's tasks"
            raise ShardtagError(f"{source.name}: {cause}")
        with cls.guard():
            for block in blocks:
                yield _screened_rows(block, _field_of(reader)) if isinstance(block, RecordBatch) else block

    def check_block(self, block: Block) -> None:
        if isinstance(self.reader, RecordReader):
            for index, record in enumerate(RecordBatch.of(block).rows):
                if isinstance(record, dict) and (cause := self._unread_text(record)):
                    raise block.fault(index, _REFUSAL + cause)

    def write(self, batch: Batch) -> str:
        if isinstance(self.reader, RecordReader):
            lines = (self._json(records, index, record) for records, index, record in self._redacted_records(batch))
            return on_one_line("".join(f"{line}\n" for line in lines))
        end = "" if isinstance(self.reader, ProseReader) else "\n"  # a paragraph has its own line breaks
        return "".join(text + end for text in self._texts(batch))

    def records(self, batch: Batch) -> Iterator[tuple[int, Fields]]:
        if isinstance(self.reader, RecordReader):
            return ((index, record) for _, index, record in self._redacted_records(batch))
        return ((0, {"text": text}) for text in self._texts(batch))

    @property
    def answer_names(self) -> list[str]:
        return [self._field]

    @property
    def _field(self) -> str:
        return _field_of(self.reader)

    def _texts(self, batch: Batch) -> Iterator[str]:
        return map(redacted, texts_of(batch), entities_of(batch, self.schema))

    def _redacted_records(self, batch: Batch) -> Iterator[tuple[RecordBatch, int, Fields]]:
        assert batch.origin
        records = RecordBatch.of(batch.origin.block)
        for index, entities in enumerate(entities_of(batch, self.schema), batch.origin.first):
            if not isinstance(record := records.rows[index], dict):
                continue
            if cause := self._repeated_text(record, entities):
                raise records.fault(index, _REFUSAL + cause)
            yield records, index, record | {self._field: redacted(record[self._field], entities)}

    def _unread_text(self, record: Record) -> str | None:
        """Say why a record may have its text where the model would not read it."""
        field = self._field
        text = record.get(field)
        has_tokens = not isinstance(self.reader, DocumentsReader) and ("tokens" in record or FEATURES in record)
        if has_tokens or isinstance(text, list):
            return f"it has tokens, and {_OPTION} is for texts"
        if any(value and name != field and name.casefold() == field.casefold() for name, value in record.items()):
            return f"it spells the field {field!r} in another case"
        if field not in record:
            return f"it has no field {field!r}: {option('text_field')} names the text's field"
        if not isinstance(text, str):
            return f'the field {field!r} must hold a text, or "" for none'
        return None

    def _repeated_text(self, record: Record, entities: Sequence[Entity]) -> str | None:
        """Say where else a record shows what is to be hidden."""
        hidden = {word for entity in entities for word in _WORD.findall(entity.text)}
        for name in _annotation_fields(record) if hidden else ():
            if name != self._field and not hidden.isdisjoint(_words_in(record[name])):
                where = f"its field {name!r}" if name in _ANNOTATIONS else "a field with spans"
                return f"{where} repeats the hidden text: remove that field first"
        return None

    def _json(self, records: RecordBatch, index: int, record: Fields) -> str:
        """Keep the other fields verbatim. Of a repeated key only the last value was read, so the others must go."""
        if not (own := records.own_json(index)):
            return json_text(record)
        members = list(members_of(own))
        last = max(place for place, (name, _) in enumerate(members) if name == self._field)
        ours = f"{json_text(self._field)}: {json_text(record[self._field])}"
        before = (member for name, member in members[:last] if name != self._field)
        return f"{{{', '.join([*before, ours, *(member for _, member in members[last + 1 :])])}}}"


def redacted(text: str, entities: Sequence[Entity]) -> str:
    """Return a text with the type of each entity in its place."""
    parts = []
    done = 0
    for entity in entities:
        parts += [text[done : entity.start], f"[{entity.label or 'ENTITY'}]"]
        done = max(done, entity.end)
    return "".join([*parts, text[done:]])


def _annotation_fields(record: Record) -> Iterator[str]:
    """Yield the fields that may quote the text. Label Studio's JSON-MIN keeps spans under a name of the user's own."""
    for name in record:
        if name in _ANNOTATIONS or any("start" in span for span in objects_in(record, name)):
            yield name


def _words_in(value: Any) -> Iterator[str]:
    """Yield the words of all the strings in a value, other than its labels."""
    waiting = [value]
    while waiting:
        match waiting.pop():
            case str(text):
                yield from _WORD.findall(text)
            case list(items):
                waiting += items
            case dict(fields):
                waiting += [item for name, item in fields.items() if name not in ("label", "labels", "tag")]


def _field_of(reader: Reader) -> str:
    return reader.text_field if isinstance(reader, DocumentsReader) else "text"


def _screened_rows(block: RecordBatch, field: str) -> RecordBatch:
    """Check what a table's values do not show: the column's type, and the cells that a row lacked."""
    if block.arrow:
        from shardtag.corpus.records.parquet import has_strings

        if not has_strings(block.arrow, field):
            raise ShardtagError(f"{block.source}: cannot redact {field!r}, which must be one column of strings")
    if block.values is None:
        return block
    fault = Fault(f"{_REFUSAL}it has too few cells, so its text may be in another column")
    return replace(block, values=[fault if isinstance(row, ShortRow) else row for row in block.values])
