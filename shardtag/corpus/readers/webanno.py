"""WebAnno TSV 3, as INCEpTION exports it: a row for each token or part of one, and a column for each feature."""

import bisect
import json
from collections.abc import Container, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from shardtag.caching import cached_property
from shardtag.corpus.batch import DEPREL, DROPPED, HEAD, KNOWN, SPACE, TAG, WORD, Batch, Origin
from shardtag.corpus.detect.sample import Sample
from shardtag.corpus.detect.webanno_header import FIRST_COLUMN, FORMAT, LAYER, Header, is_webanno
from shardtag.corpus.exports.annotation import Annotation
from shardtag.corpus.exports.joint import Texts, text_key
from shardtag.corpus.exports.marks import Mark
from shardtag.corpus.exports.merging import Entry, Verdict
from shardtag.corpus.exports.tally import tally_of
from shardtag.corpus.io.inception import is_curated, is_initial
from shardtag.corpus.io.layout import USUAL, Layout
from shardtag.corpus.io.sources import Block, Source
from shardtag.corpus.labels.partial import Knowledge
from shardtag.corpus.readers.base import Fit, Reader
from shardtag.corpus.readers.spans import tagged_tokens
from shardtag.corpus.readers.webanno_rows import ROW, Row, SentenceText, heads_of, marks_of, only_value, row_at
from shardtag.corpus.schema import ENTITY, TEXT, Schema
from shardtag.corpus.spacing import detokenized_spaces
from shardtag.errors import DataError, option


class _Sentence(NamedTuple):
    lines: list[int]  # of its tokens
    columns: dict[str, list[str]]  # its cells of each layer


@dataclass(frozen=True)
class WebAnnoReader(Reader):
    """The tokens are the file's, split at the boundaries of spans. Of stacked spans, the longest is tagged."""

    name = "webanno"
    description = "WebAnno TSV 3"
    advice = "export the documents as CoNLL-U"
    offers = (TEXT, WORD, TAG, HEAD, DEPREL)
    gold_only = True
    multiline = True
    independent_lines = False
    has_columns = True
    has_document_marks = True

    header: Sequence[str] = ()
    width: int = FIRST_COLUMN
    labels: Sequence[tuple[int, str]] = ()  # each column's place, and its layer's name if that is the label
    arcs: Sequence[int] = ()  # the places of the head and the relation
    marks_spans: bool = False
    is_document: bool = False  # a corpus of one file is read as a column file without marks is
    learnt: str = ""  # the names of the columns
    verdicts: Sequence[Any] = ()  # as the Source has them
    merges_spans: bool = False  # or else whole sentences, each of which is a mark with its columns for a label

    @property
    def reading(self) -> str:
        return self.description + (f", with the labels of {self.learnt}" if self.learnt else "")

    @property
    def tally(self) -> dict[str, int]:
        tally = tally_of(verdict for _, verdict in self._verdicts)
        if not self.merges_spans and "disputed" in tally:
            tally["disputed sentences"] = tally.pop("disputed")
        return tally

    def fit(self, sample: Sample, schema: Schema) -> Fit:
        return Fit.CERTAIN if is_webanno(sample) else Fit.NO

    def open(self, sample: Sample, schema: Schema) -> tuple[Reader, Iterator[Block]]:
        header = Header(sample)
        named = sample.source.layout
        if named.word not in (None, str(FIRST_COLUMN)):
            raise sample.fault(f"WebAnno has the word in column {FIRST_COLUMN}: leave out {option('word_column')}")
        wanted = named.label or (schema.layout.label if schema.layout.format == self.name else None)
        columns = header.label_columns(wanted, schema) if schema.predicts(TAG) else []
        arcs = header.arc_columns() if schema.predicts(HEAD) else []
        is_one_of_many = sample.source.place[1] > 1
        if is_one_of_many and is_initial(sample.source.name):
            return replace(self, why_skipped="it is the document as it was before anybody annotated it"), iter(())
        # A file declares only the layers that somebody has annotated in it. A curator may have kept no entity.
        may_lack_labels = is_one_of_many and is_curated(sample.source.name) and schema.predicts(ENTITY) and not wanted
        if (schema.predicts(TAG) and not (columns or may_lack_labels)) or (schema.predicts(HEAD) and len(arcs) != 2):
            names = ", ".join(column.name for column in header.columns) or "none"
            lacking = f"no column is {wanted!r}" if wanted and not columns else f"it lacks the layers of {schema.task}"
            cause = f"this is {self.description}, but {lacking}; its columns are: {names:.300}"
            if is_one_of_many:
                return replace(self, why_skipped=cause), iter(())
            raise sample.fault(cause)
        reader = WebAnnoReader(
            header=header.lines,
            width=FIRST_COLUMN + len(header.columns),
            labels=[(column.place, "" if column.feature else column.layer) for column in columns],
            arcs=arcs,
            marks_spans=schema.predicts(ENTITY) or not (arcs or all(map(header.has_tags, columns))),
            is_document=is_one_of_many,
            learnt=" and ".join(column.name for column in columns),
            verdicts=sample.source.verdicts or (),
            merges_spans=schema.predicts(ENTITY),
            layout=Layout(label=wanted, format=self.name) if wanted else USUAL,
        )
        return Reader.open(reader, sample, schema)

    def starts_document(self, line: str) -> bool:
        return self.is_document and line.startswith(FORMAT)

    def read(self, block: Block, schema: Schema) -> Iterator[Batch]:
        layers = [WORD, *[TAG] * (self.marks_spans or bool(self.labels)), *[HEAD, DEPREL] * bool(self.arcs)]
        layers += [SPACE, DROPPED] * schema.predicts(ENTITY) + [KNOWN] * ("disputed" in self.tally)
        sentences = [
            sentence
            for record in self.records(block)
            if (rows := self._rows(block, record)) and (sentence := self._merged(block, rows, schema))
        ]
        cells = [list(zip(*(each.columns[layer] for layer in layers), strict=True)) for each in sentences]
        yield Batch.of_rows(cells, layers, Origin(block, self.name, lines=[each.lines for each in sentences]))

    def texts(self, source: Source, blocks: Iterator[Block], schema: Schema) -> Texts | None:
        documents: dict[int, list[Block]] = {}  # each one's sentences, by its first line
        sentences: list[Block] = []
        for part in (block.part(record.start, record.stop) for block in blocks for record in self.records(block)):
            if any(line.startswith(FORMAT) for line in part.lines):
                sentences = documents[part.first_line] = []
            sentences.append(part)
        keys = {line: _key(document) for line, document in documents.items()}

        def entries(wanted: Container[int]) -> Iterator[Entry]:
            for line, document in documents.items():
                if keys[line] in wanted:
                    marks = [mark for sentence in document for mark in self._marks(sentence, schema)]
                    annotation = Annotation(marks, is_submitted=is_curated(source.name))
                    lines = document[-1].first_line + len(document[-1]) - line
                    yield Entry(source.name, line, "", None, [annotation], lines)

        return Texts(source.name, keys, entries)

    def _marks(self, sentence: Block, schema: Schema) -> list[Mark]:
        """Return what an annotator votes for in a sentence, with the document's offsets."""
        with suppress(DataError):  # whoever reads the file reports that
            if rows := self._rows(sentence, range(len(sentence))):
                if self.merges_spans:
                    return marks_of(sentence, rows, self.labels)
                return [Mark(rows[0].start, rows[-1].end, json.dumps(self._own(sentence, rows, schema).columns))]
        return []

    @cached_property
    def _verdicts(self) -> list[tuple[int, Verdict]]:
        verdicts = ((line, Verdict(*verdict)) for line, verdict in self.verdicts)
        return sorted((line, each._replace(spans=sorted(each.spans, key=tuple))) for line, each in verdicts)

    def _verdict_at(self, line: int) -> Verdict | None:
        if not (after := bisect.bisect(self._verdicts, line, key=lambda each: each[0])):
            return None
        first, verdict = self._verdicts[after - 1]
        return verdict if line < first + verdict.lines else None

    def _rows(self, block: Block, record: range) -> list[Row]:
        for index in record:
            if (layer := LAYER.match(block.lines[index])) and layer[0] not in self.header:
                raise block.fault(index, "this layer is not in the file's header: give each document its own file")
        written = (row_at(block, index, self.width) for index in record if not block.lines[index].startswith("#"))
        rows = [row for row in written if row.text.strip()]
        if rows and (rows[0].is_part or not rows[0].number.endswith("-1")):
            raise block.fault(rows[0].line, "this row follows a blank line, but is not a sentence's first token")
        return rows

    def _merged(self, block: Block, rows: list[Row], schema: Schema) -> _Sentence | None:
        """Return a sentence as its annotators have it, unless another file stands for it, or it is left out."""
        own = self._own(block, rows, schema)
        if (verdict := self._verdict_at(block.first_line + rows[0].line)) is None:
            return own
        if not verdict.is_learnt:
            return None
        marks = [Mark(*span) for span in _starting_in(rows, verdict.spans)]
        if self.merges_spans:
            return _with_spans(rows, marks, _starting_in(rows, verdict.disputed), schema)
        if not marks:
            return None
        columns = json.loads(marks[0].label)
        is_alike = len(columns[WORD]) == len(own.lines)
        return _Sentence(own.lines if is_alike else own.lines[:1] * len(columns[WORD]), columns)

    def _own(self, block: Block, rows: list[Row], schema: Schema) -> _Sentence:
        if self.marks_spans:
            return _with_spans(rows, marks_of(block, rows, self.labels), (), schema)
        tokens = [row for row in rows if not row.is_part]
        columns = {WORD: [token.text.strip() for token in tokens]}
        if self.labels:
            columns[TAG] = [only_value(block, token, self.labels[0][0]) for token in tokens]
        if self.arcs:
            columns[HEAD] = heads_of(block, tokens, self.arcs[0])
            columns[DEPREL] = [only_value(block, token, self.arcs[1]) for token in tokens]
        return _Sentence([token.line for token in tokens], columns)


def _key(document: list[Block]) -> int:
    """Hash a document's characters, which do not depend on its layers or on how an annotator has tokenized it."""
    rows = ((line, ROW.match(line)) for sentence in document for line in sentence.lines)
    return text_key(FORMAT + "".join("".join(line.split("\t")[2].split()) for line, row in rows if row and not row[2]))


def _starting_in(rows: list[Row], spans: Sequence[Sequence[Any]]) -> Sequence[Sequence[Any]]:
    """Return those of some sorted spans that start in a sentence."""
    edges = rows[0].start, max(row.end for row in rows)
    first, end = (bisect.bisect_left(spans, edge, key=lambda span: span[0]) for edge in edges)
    return spans[first:end]


def _with_spans(rows: list[Row], marks: list[Mark], disputed: Sequence[Sequence[int]], schema: Schema) -> _Sentence:
    text = SentenceText([row for row in rows if not row.is_part])
    spans = text.spans(marks)
    starts, ends = text.bounds(spans)
    tokens = tagged_tokens(text.text, starts, ends, spans, schema.scoring)
    known = tokens.mark_unknown(([*map(text.place, stretch)] for stretch in disputed), Knowledge.DISPUTED)
    words, spaces, labels, dropped = tokens.columns
    spaces[-1] = detokenized_spaces(words)[-1]
    columns = {WORD: words, SPACE: spaces, TAG: labels, DROPPED: dropped, KNOWN: known}
    return _Sentence(list(map(text.line_at, tokens.starts)), columns)
