"""The Export: a file of spans that is read to its end first, since what one record means depends on the others."""

import pickle
import tempfile
import weakref
from collections import Counter, defaultdict
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from shardtag.corpus.detect.sample import Sample
from shardtag.corpus.exports.fields import Fields, find_fields, unwrapped
from shardtag.corpus.exports.joint import text_key, verdicts_on
from shardtag.corpus.exports.lookalikes import refuse_misread
from shardtag.corpus.exports.marks import Mark, are_bio, joined_bio, span_at
from shardtag.corpus.exports.merging import KEPT, Entry, Verdict, verdicts
from shardtag.corpus.exports.offsets import USUAL, Convention, Evidence
from shardtag.corpus.exports.unannotated import unannotated_runs
from shardtag.corpus.exports.unreviewed import is_unreviewed
from shardtag.corpus.io.sentence_blocks import without_marks
from shardtag.corpus.io.sources import UNDECODABLE, UNDECODABLE_CAUSE, Block
from shardtag.corpus.records.batch import BLANK, Fault, RecordBatch, Row
from shardtag.corpus.records.fields import check_encodable
from shardtag.storage.temporary import scratch_errors

IN_MEMORY = 1 << 20  # bytes; a longer file waits on disk


class _Part(NamedTuple):
    first_line: int
    file_number: int
    rows: list[Entry | Fault | None]


class Export(Iterator[Block]):
    """Its blocks have a record, as `record_of` makes it, on the line of each text that is to be learnt."""

    def __init__(self, sample: Sample, silver: bool) -> None:
        self._source = source = sample.source
        self._takes_unreviewed = silver or source.is_output
        self.fields = find_fields(sample, takes_predictions=self._takes_unreviewed)
        if not source.is_output:
            refuse_misread(sample, self.fields)
        self.keys: dict[int, int] = {}  # a hash of the text on each line
        self._spool = tempfile.SpooledTemporaryFile(IN_MEMORY)  # noqa: SIM115
        weakref.finalize(self, self._spool.close)
        self._part_count = 0
        self._unusual: set[int] = set()  # the lines that have other than one whole annotation
        self._are_blank: list[bool] = []
        is_of_a_tool = _is_of_a_tool(sample, self.fields)
        self._labels: set[str] = set()
        evidence = Evidence()
        for block in map(without_marks, sample.blocks()):
            self._take(RecordBatch.of(block), evidence)
        try:
            self.convention = Convention.named(source.offsets) if source.offsets else evidence.convention(is_of_a_tool)
        except ValueError as error:
            raise sample.fault(str(error)) from None
        self._has_bio = are_bio(self._labels)
        lines = list(self.keys)
        runs = unannotated_runs(self._are_blank) if is_of_a_tool else []
        self._unannotated = {lines[index] for run in runs for index in run}
        self.verdicts = self._own_verdicts() | verdicts_on(source)
        self._blocks = self._resolved()

    def __next__(self) -> Block:
        return next(self._blocks)

    def entries(self, keys: Container[int]) -> Iterator[Entry]:
        """Return the good records of some texts, with their offsets in code points."""
        rows = (row for part in self._parts() for row in part.rows if isinstance(row, Entry))
        checked = (self._checked(row) for row in rows if self.keys[row.line] in keys)
        return (entry for entry in checked if isinstance(entry, Entry))

    def _take(self, block: RecordBatch, evidence: Evidence) -> None:
        rows = [self._entry(row, line) for line, row in enumerate(block.rows, block.first_line)]
        for index, entry in enumerate(rows):
            if UNDECODABLE in block.text and UNDECODABLE in block.lines[index]:
                rows[index] = Fault(UNDECODABLE_CAUSE)
            elif isinstance(entry, Entry):
                self.keys[entry.line] = text_key(entry.text)
                self._are_blank.append(any(each.is_blank for each in entry.annotations))
                if len(entry.annotations) != 1 or entry.annotations[0].is_binary:
                    self._unusual.add(entry.line)
                marks = [mark for each in entry.annotations for mark in (*each.marks, *each.rejected)]
                self._labels.update(mark.label for mark in marks)
                evidence.add(entry.text, marks)
        with scratch_errors(tempfile.gettempdir()):
            pickle.dump(_Part(block.first_line, block.file_number, rows), self._spool)
        self._part_count += 1

    def _entry(self, row: Row, line: int) -> Entry | Fault | None:
        if row is None or row == BLANK:
            return None
        if isinstance(row, Fault):
            return row
        record = unwrapped(row)
        try:
            text = self.fields.text_in(record)
            check_encodable(text)
            id = record.get("id") if self.fields.has_ids else None
            is_annotated = self._takes_unreviewed or not is_unreviewed(record)
            annotations = self.fields.annotations_in(record) if is_annotated else []
            return Entry(self._source.name, line, text, None if id is None else str(id), annotations)
        except ValueError as error:
            return Fault(str(error))

    def _parts(self) -> Iterator[_Part]:
        position = 0
        for _ in range(self._part_count):
            self._spool.seek(position)
            part = pickle.load(self._spool)  # only what `_take` wrote, to a file without a name
            position = self._spool.tell()
            yield part

    def _checked(self, entry: Entry) -> Entry | Fault:
        def placed(marks: Sequence[Mark]) -> list[Mark]:
            converted = self.convention.converted(marks, entry.text)
            spans = [Mark(*span_at(mark, entry.text)) for mark in converted if mark.label != "O"]
            return joined_bio(spans, entry.text) if self._has_bio else spans

        if entry.line in self._unannotated:
            return entry._replace(annotations=[])
        try:
            annotations = [
                each._replace(marks=placed(each.marks), rejected=placed(each.rejected)) for each in entry.annotations
            ]
        except ValueError as error:
            counted = "" if self.convention == USUAL else f" (the file's offsets are read as {self.convention.name})"
            return Fault(f"{error}{counted}")
        return entry._replace(annotations=annotations)

    def _own_verdicts(self) -> dict[int, Verdict]:
        """Return the verdicts on all records but those that are the one plain annotation of their text."""
        repeated = {key for key, count in Counter(self.keys.values()).items() if count > 1}
        keys = repeated | {self.keys[line] for line in self._unusual | self._unannotated}
        if not keys:
            return {}
        groups = defaultdict(list)
        for entry in self.entries(keys):
            groups[entry.line if self._source.is_output else self.keys[entry.line]].append((0, entry._replace(text="")))
        return {
            entry.line: verdict
            for group in groups.values()
            for (_, entry), verdict in zip(group, verdicts(group), strict=True)
        }

    def _resolved(self) -> Iterator[Block]:
        for first_line, file_number, rows in self._parts():
            values = [self._record(row) if isinstance(row, Entry) else row for row in rows]
            block = RecordBatch(self._source.name, first_line, file_number=file_number, values=values)
            yield with_origins(block, self.verdicts)

    def _record(self, entry: Entry) -> Row:
        if (verdict := self.verdicts.get(entry.line)) is None:
            if isinstance(checked := self._checked(entry), Fault):
                return checked
            verdict = Verdict(KEPT, [mark[:3] for mark in checked.annotations[0].marks])
        return record_of(entry.text, verdict)


def record_of(text: str, verdict: Verdict) -> Row:
    """Return what an ExportReader reads of a text."""
    record = {"text": text, "entities": verdict.spans, "disputed": verdict.disputed, "is_binary": verdict.is_binary}
    return record if verdict.is_learnt else None


def with_origins(block: RecordBatch, verdicts: Mapping[int, Verdict]) -> RecordBatch:
    lines = range(block.first_line, block.first_line + len(block))
    origins = [(line, *verdict.origin) for line in lines if (verdict := verdicts.get(line)) and verdict.origin]
    return replace(block, origins=origins)


def _is_of_a_tool(sample: Sample, fields: Fields) -> bool:
    """Say whether the records look like a tool's, and not like a list that a program has made."""
    is_numbered = all("id" in record for record in sample.records)
    return (is_numbered or fields.spans in ("label", "labels", None)) and not sample.source.is_output
