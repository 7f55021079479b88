"""An annotation tool's tasks, as texts to predict. Label Studio's have the text within their "data"."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from shardtag.corpus.detect.sample import Sample
from shardtag.corpus.readers.base import Reader
from shardtag.corpus.readers.documents import DocumentsReader
from shardtag.corpus.readers.sentences import Input, input_of
from shardtag.corpus.records.batch import BLANK
from shardtag.corpus.records.fields import Record
from shardtag.corpus.schema import ENTITY, Schema
from shardtag.errors import option, quoted


@dataclass(frozen=True)
class ToolTasksReader(DocumentsReader):
    """It reads a task's text, and not its tokens, which are the tool's."""

    name = "tasks"

    # Of the Labels tag and the Text tag in Label Studio's labelling config. These are the names in its own template.
    from_name: str = "label"
    to_name: str = "text"

    def with_layout(self, sample: Sample, schema: Schema) -> Reader:
        named = sample.source.text_field
        field = named.removeprefix("data.") if named else _likeliest_field(sample.records)
        reader = replace(self, text_field=field)
        names = list(dict.fromkeys(name for record in sample.records for name in reader.data_of(record)))
        if named and field not in names:
            cause = f"no task has a field {field!r}; they have {quoted(', '.join(names)[:200])}"
            raise sample.fault(f"{option('text_field')}: {cause}")
        from_name, to_name = reader.tag_names(sample.records)
        return replace(reader, from_name=from_name, to_name=to_name)

    def is_nested(self, record: Record) -> bool:
        """Say whether a record is a task of Label Studio's."""
        data = record.get("data")
        return isinstance(data, Mapping) and not isinstance(record.get(self.text_field), str)

    def data_of(self, record: Record) -> Record:
        """Return the fields among which the text is."""
        return record["data"] if self.is_nested(record) else record

    def tag_names(self, tasks: Iterable[Record]) -> tuple[str, str]:
        """Return `from_name` and `to_name` of the first span in Label Studio's tasks, or else this file's."""
        for task in tasks:
            for annotation in (*objects_in(task, "annotations"), *objects_in(task, "predictions")):
                for region in objects_in(annotation, "result"):
                    match region:
                        case {"type": "labels", "from_name": str(from_name), "to_name": str(to_name)}:
                            return from_name, to_name
        return self.from_name, self.to_name

    def _input(self, record: Record, schema: Schema) -> Input:
        data = self.data_of(record)
        if record is BLANK or self.text_field in data:
            return super()._input(data, schema)
        if self.is_nested(record):
            raise ValueError(f"the task's data has no field {self.text_field!r}, but {', '.join(data) or 'none':.80}")
        return input_of(record, schema)


def has_tool_tasks(sample: Sample, schema: Schema) -> bool:
    """Say whether the records to predict are tasks which the usual readers would refuse."""
    named = sample.source.text_field
    if schema.gold or sample.source.layout.has_columns or any(named in record for record in sample.records):
        return False
    for record in sample.records:
        match record:
            case {"text": str(), "tokens": [{"id": _, "start": _}, *_]} if schema.predicts(ENTITY) and not named:
                return True  # Prodigy's, whose tokens may be whitespace
            case {"data": Mapping() | str()} if named or not record.keys() & {"text", "tokens", "features"}:
                return True
    return False


def objects_in(record: Record, name: str) -> list[Record]:
    """Return the objects in a field, if it is a list."""
    items = record.get(name)
    return [item for item in items if isinstance(item, Mapping)] if isinstance(items, list) else []


def _likeliest_field(records: Iterable[Record]) -> str:
    """Return "text" if it is there, or else the field of the data that has the most characters."""
    sizes: Counter[str] = Counter()
    for record in records:
        data = record.get("data")
        fields = data if isinstance(data, Mapping) else {"data": data}  # doccano has exported the text itself so
        if "text" in record or "text" in fields:
            return "text"
        sizes.update({name: len(value) for name, value in fields.items() if isinstance(value, str)})
    return max(sizes, key=sizes.__getitem__, default="text")
