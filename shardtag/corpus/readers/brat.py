"""brat's standoff format: a text, and a file whose lines such as `T1⇥PER 0 3⇥Ann` mark its entities."""

import io
import itertools
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from shardtag.corpus.batch import TAG, WORD
from shardtag.corpus.detect.sample import Sample
from shardtag.corpus.exports.annotation import Annotation
from shardtag.corpus.exports.export import record_of, with_origins
from shardtag.corpus.exports.joint import Texts, text_key, verdicts_on
from shardtag.corpus.exports.marks import Mark, Span, span_at
from shardtag.corpus.exports.merging import KEPT, Entry, Verdict
from shardtag.corpus.exports.offsets import Convention, Evidence, conventions
from shardtag.corpus.exports.tally import tally_of
from shardtag.corpus.io.sources import Block, Source
from shardtag.corpus.io.standoff import annotation_path
from shardtag.corpus.readers.base import Fit, Reader
from shardtag.corpus.readers.exports import ExportReader
from shardtag.corpus.records.batch import Fault, RecordBatch, Row
from shardtag.corpus.schema import ENTITY, Schema
from shardtag.errors import option

_ENTITY = re.compile(r"T\S+\t(\S+) (\d{1,12} \d{1,12}(?:;\d{1,12} \d{1,12})*) *(?:\t(.*))?")
_OTHER = re.compile(r"([REAMN]\S+|#\S*|\*)\t")  # a relation, event, attribute, normalization, note or equivalence
_CONVENTIONS = conventions()  # brat counts code points, but its browser client and converters may not


class _Entity(NamedTuple):
    line: int
    fragments: list[Mark]
    copy: str  # of its text


@dataclass(frozen=True)
class BratReader(ExportReader):
    """A document becomes one record of a text with spans."""

    name = "brat"
    description = "a text with brat's annotation"
    advice = "use the task ner"
    offers = (WORD, TAG)
    endings = (".txt",)
    gold_only = True

    @property
    def reading(self) -> str:
        return self.description

    def serves(self, schema: Schema) -> bool:
        return schema.gold and schema.predicts(ENTITY)

    def fit(self, sample: Sample, schema: Schema) -> Fit:
        return Fit.CERTAIN if schema.gold and sample.source.standoff else Fit.NO

    def open(self, sample: Sample, schema: Schema) -> tuple[Reader, Iterator[Block]]:
        source = sample.source
        if not source.standoff:
            raise sample.fault("brat has each text in NAME.txt, and its annotation in NAME.ann beside it")
        if (annotation := source.standoff()) is None:
            return replace(self, why_skipped="its .ann file is empty or missing"), iter(())
        verdicts = verdicts_on(source)
        row = _record(source, annotation, verdicts.get(1))
        block = RecordBatch(source.name, 1, file_number=source.place[0], values=[row])
        return replace(self, counts=tally_of(verdicts.values())), iter([with_origins(block, verdicts)])

    def texts(self, source: Source, blocks: Iterator[Block], schema: Schema) -> Texts | None:
        match [row for block in blocks for row in RecordBatch.of(block).rows]:
            case [{"text": str(text), "entities": spans}]:
                annotation = Annotation([Mark(*span) for span in spans], is_submitted=source.format == self.name)
                entry = Entry(source.name, 1, "", None, [annotation])
                return Texts(source.name, {1: text_key(text)}, lambda keys: [entry])
        return None


def _record(source: Source, annotation: bytes, verdict: Verdict | None) -> Row:
    text = "".join(block.own_text for block in replace(source, verbatim=True, lenient=False).blocks())
    if verdict:
        return record_of(text, verdict)
    standoff = replace(source, name=annotation_path(source.name), lenient=False)
    blocks = standoff.blocks_in(io.BufferedReader(io.BytesIO(annotation)))
    try:
        entities = list(_entities([line for block in blocks for line in block.lines]))
        return record_of(text, Verdict(KEPT, _spans(text, entities, source.offsets)))
    except ValueError as error:
        return Fault(f"{os.path.basename(standoff.name)}:{error}")


def _entities(lines: list[str]) -> Iterator[_Entity]:
    for number, line in enumerate(lines, 1):
        if parts := _ENTITY.fullmatch(line):
            fragments = [Mark(int(start), int(end), parts[1]) for start, end in map(str.split, parts[2].split(";"))]
            yield _Entity(number, sorted(fragments), parts[3] or "")
        elif line.strip() and not _OTHER.match(line):
            raise ValueError(f"{number}: expected an id, a tab, and a type with offsets, found {line[:40]!r}")


def _spans(text: str, entities: list[_Entity], offsets: str | None) -> list[Span]:
    """Return the spans by the first way of counting under which every entity has the text that its line repeats."""
    faults = []
    for convention, lost in _readings(text, entities, offsets):
        placed = _placed(entities, text, convention, lost)
        if not (wrong := [entity for entity in placed if not _agrees(entity, text)]):
            return [span for entity in placed for span in _joined(entity.fragments, text)]
        faults.append(wrong)
    entity = min(faults, key=len)[0]
    found = " ".join(text[max(each.start, 0) : each.end] for each in entity.fragments)
    given = f", under {option('offsets', offsets)}" if offsets else ""
    raise ValueError(f"{entity.line}: the text has {found[:40]!r} at the offsets of {entity.copy[:40]!r}{given}")


def _readings(text: str, entities: list[_Entity], offsets: str | None) -> list[tuple[Convention, str]]:
    """Return the conventions to try, each with what it counts before the text. brat counts a byte order mark."""
    if entities and not any(entity.copy for entity in entities):
        return [(Convention.named(offsets) if offsets else _fitting(text, entities), "")]
    return list(itertools.product([Convention.named(offsets)] if offsets else _CONVENTIONS, ("", "\ufeff")))


def _fitting(text: str, entities: list[_Entity]) -> Convention:
    evidence = Evidence()
    evidence.add(text, [fragment for entity in entities for fragment in entity.fragments])
    try:
        return evidence.convention(is_of_a_tool=False)
    except ValueError as error:
        raise ValueError(f"{entities[0].line}: {error}") from None


def _placed(entities: list[_Entity], text: str, convention: Convention, lost: str) -> list[_Entity]:
    """Return the entities with their offsets in the text's code points."""
    marks = convention.converted([fragment for entity in entities for fragment in entity.fragments], lost + text)
    moved = (Mark(start - len(lost), end - len(lost), label) for start, end, label, _ in marks)
    return [entity._replace(fragments=list(itertools.islice(moved, len(entity.fragments)))) for entity in entities]


def _agrees(entity: _Entity, text: str) -> bool:
    if not all(0 <= each.start <= each.end <= len(text) for each in entity.fragments):
        return False
    marked = "".join(text[each.start : each.end] for each in entity.fragments)
    # The copy may have the fragments in another order, and a comment may follow it after a tab.
    copies = (entity.copy, entity.copy.partition("\t")[0])
    order = sorted if len(entity.fragments) > 1 else list
    return not entity.copy or any(order("".join(copy.split())) == order("".join(marked.split())) for copy in copies)


def _joined(fragments: Sequence[Mark], text: str) -> list[Span]:
    """Return a span for each fragment. Those with only whitespace between them, as at a line break, are one."""
    marks: list[Mark] = []
    for mark in fragments:
        is_continued = marks and not text[marks[-1].end : mark.start].strip()
        marks.append(mark._replace(start=marks.pop().start) if is_continued else mark)
    return [span_at(mark, text) for mark in marks if text[mark.start : mark.end].strip()]
