"""What the writers of pre-annotations share: a task for each text, which keeps the fields of its record."""

from abc import abstractmethod
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from shardtag.corpus.annotations import Entity, entities_of, texts_of
from shardtag.corpus.batch import NER, Batch
from shardtag.corpus.exports.unreviewed import MARK
from shardtag.corpus.readers.base import RecordReader
from shardtag.corpus.readers.tool_tasks import ToolTasksReader
from shardtag.corpus.records.batch import RecordBatch
from shardtag.corpus.records.fields import Record, json_text, on_one_line
from shardtag.corpus.writers.base import Writer
from shardtag.corpus.writers.jsonl import members_of

Members = dict[str, str]  # each field's JSON, name and all, so that no number or escape of the input changes


class Prediction(NamedTuple):
    """What the model says of a text, and the record that it came from."""

    text: str
    entities: list[Entity]
    score: float | None  # the probability of its least sure token, unless a teacher gives none
    record: Record
    members: Members
    is_nested: bool  # whether the record is a task of Label Studio's

    def flat(self) -> tuple[Record, Members]:
        """Return the record as one object, which has the text under "text"."""
        record, members = self.record, self.members
        if self.is_nested:
            data = members["data"]
            record = {name: value for name, value in record.items() if name != "data"} | dict(record["data"])
            members = without(members, "data") | dict(members_of(data[data.index("{") :]))
        own = record.get("text")
        if own == self.text:
            return record, members
        if isinstance(own, str) and own:
            raise ValueError("the record has another text in 'text', which the tool would show: rename that field")
        return record, members | as_members({"text": self.text})


class ToolWriter(Writer):
    holds_added_entities = True
    pre_annotates = keeps_records = True

    def write(self, batch: Batch) -> str:
        lines = []
        for row, prediction in self._predictions(batch):
            try:
                lines.append(self.line(object_json(self.task(prediction))))
            except ValueError as error:
                assert batch.origin
                raise batch.origin.block.fault(row, str(error)) from None
        # Half of a surrogate pair in one of the user's fields becomes an escape again.
        return on_one_line("".join(lines)).encode(errors="backslashreplace").decode()

    @abstractmethod
    def task(self, prediction: Prediction) -> Members:
        """Return the task to import. A ValueError is a fault of the record."""

    def line(self, task: str) -> str:
        return f"{task}\n"

    def _predictions(self, batch: Batch) -> Iterator[tuple[int, Prediction]]:
        """Yield one for every record, after its row. Of other input, a blank line gets none."""
        assert batch.origin
        answers = zip(texts_of(batch), entities_of(batch, self.schema), _text_scores(batch), strict=True)
        records = RecordBatch.of(batch.origin.block) if isinstance(self.reader, RecordReader) else None
        for row, (text, entities, score) in enumerate(answers, batch.origin.first):
            if records is None:
                if text.strip():
                    yield row, Prediction(text, entities, score, {}, {}, False)
            elif isinstance(record := records.rows[row], dict):
                own_json = records.own_json(row)
                members = dict(members_of(own_json)) if own_json else as_members(record)
                is_nested = isinstance(self.reader, ToolTasksReader) and self.reader.is_nested(record)
                yield row, Prediction(text, entities, score, record, members, is_nested)


def _text_scores(batch: Batch) -> list[float | None]:
    probabilities = batch.added_probabilities if NER in batch.layers else batch.probabilities
    count = len(texts_of(batch))
    if probabilities is None:
        return [None] * count
    least = np.full(count, np.nan)  # which `fmin` passes over, as it does a teacher's None
    np.fmin.at(least, batch.text_numbers(), np.array(probabilities, float))
    return [None if np.isnan(score) else score for score in least.tolist()]


def scored(score: float | None) -> dict[str, float]:
    return {} if score is None else {"score": score}


def as_members(fields: Record) -> Members:
    return {name: f"{json_text(name)}: {json_text(value)}" for name, value in fields.items()}


def without(members: Members, *names: str) -> Members:
    return {name: member for name, member in members.items() if name not in names}


def marked(members: Members, scores: dict[str, Any]) -> Members:
    """Return a task that training will not take for people's work."""
    return as_members({MARK: scores}) | without(members, MARK)


def object_json(members: Members) -> str:
    return f"{{{', '.join(members.values())}}}"
