"""CSV and its kin, as spreadsheets and data frames save them. A row is a token, a sentence or a document."""

import itertools
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from shardtag.corpus.batch import DEPREL, FEATURES, HEAD, TAG, WORD, Batch, Origin
from shardtag.corpus.detect.dialect import (
    DELIMITERS,
    MOST_COLUMNS,
    Table,
    is_too_wide,
    likeliest_dialect,
    text_table,
    token_table,
)
from shardtag.corpus.detect.roles import RoleFinder
from shardtag.corpus.detect.sample import Sample
from shardtag.corpus.exports.tables import span_table
from shardtag.corpus.io.csv_cells import SPACES, join_cells, split_cells
from shardtag.corpus.io.formulas import unescape_formula
from shardtag.corpus.io.sentence_blocks import whole_sentences, without_marks
from shardtag.corpus.io.sources import Block
from shardtag.corpus.readers.base import Fit, Reader
from shardtag.corpus.readers.jsonl import JsonlReader
from shardtag.corpus.records.csv_records import csv_records
from shardtag.corpus.records.fields import checked_label
from shardtag.corpus.schema import ENTITY, TEXT, Schema
from shardtag.corpus.shapes import mostly
from shardtag.errors import option, quoted
from shardtag.text.cells import Cells

Row = tuple[int, list[str]]  # the index of its line, and its cells
_DOCUMENT_MARKS = frozenset({"-DOCSTART-", "'-DOCSTART-"})  # our own output escapes it, like any formula


@dataclass(frozen=True)
class CsvReader(Reader):
    """This reads a table with a token a row. Any other table is handed on as records.

    A sentence ends at an empty row, or where its id changes. An id may stand on its first row alone.
    """

    name = "csv"
    description = "a table with a token a row"
    offers = (TEXT, WORD, TAG, HEAD, DEPREL)
    endings = (".csv", ".tsv")
    multiline = True
    has_columns = True
    has_document_marks = True
    has_records = True

    delimiter: str = ","
    width: int = 2
    header: list[str] = field(default_factory=list)
    first_row: int = 1  # the number of the line after the header
    columns: dict[str, int] = field(default_factory=dict)  # these four are the file's Roles
    ids: list[int] = field(default_factory=list)
    position: int | None = None
    marks_sentences: bool = False

    def serves(self, schema: Schema) -> bool:
        return not schema.reads(FEATURES)  # any model can read the texts in one column

    def fit(self, sample: Sample, schema: Schema) -> Fit:
        if _span_table(sample, schema):
            return Fit.CERTAIN
        if sample.source.text_field:
            return Fit.POSSIBLE
        is_named = sample.has_ending(self.endings)
        reads_text = not schema.gold and not schema.predicts_only(TAG)
        if reads_text or not (table := token_table(sample, schema)):
            return Fit.NO
        if table.header_line is not None:
            is_prose = table.delimiter == SPACES or f"{table.delimiter} " in table.header_line
            return Fit.SURE if schema.gold or is_named or not is_prose else Fit.NO
        if not schema.predicts_only(TAG):
            return Fit.LIKELY if sample.source.layout.has_columns else Fit.NO
        if table.delimiter in ("\t", SPACES):
            return Fit.NO if _is_column_file(table, sample, schema) else Fit.LIKELY
        if not schema.gold:
            has_labels = any(column.is_within(schema.labels) for column in table.columns)
            return Fit.LIKELY if is_named or has_labels else Fit.NO
        has_phrases = any(mostly(" " in value for value in column.values) for column in table.columns if not column.ids)
        if has_phrases and not table.has_lists:
            return Fit.NO
        # Sentences of word/tag items may happen to have a comma each.
        return Fit.SURE if is_named or not mostly(" " in line for line in sample.head) else Fit.PLAUSIBLE

    def open(self, sample: Sample, schema: Schema) -> tuple[Reader, Iterator[Block]]:
        if table := _span_table(sample, schema):
            return _as_records(sample, table, schema)
        if sample.source.text_field:
            return _as_records(sample, text_table(sample, sample.source.text_field), schema)
        if any(is_too_wide(sample.head, delimiter) for delimiter in DELIMITERS):
            raise sample.fault(f"a row is over the limit of {MOST_COLUMNS:,} columns")
        if not schema.gold and not schema.predicts_only(TAG):
            raise sample.fault(f"this is a table: name the column to tag with {option('text_field')}")
        table = token_table(sample, schema) or Table(sample, likeliest_dialect(sample.head[:1], ","))
        if table.has_lists or (not schema.gold and schema.layout.format == "lists"):
            return _as_records(sample, table, schema)
        roles = RoleFinder(table.columns, sample, schema, self.name).roles()
        reader = CsvReader(table.delimiter, table.width, table.names, table.first_row, **vars(roles))
        # A table whose ids end its sentences needs no blank row before the next file.
        source = replace(sample.source, place=(1, 1)) if reader.marks_sentences else sample.source
        return reader, whole_sentences(map(without_marks, sample.blocks()), source, reader._last_boundary)

    @property
    def inputs(self) -> tuple[str, ...]:
        return tuple(layer for layer in self.columns if layer == WORD or layer.startswith("column"))

    def records(self, block: Block) -> list[range]:
        return [range(rows[0][0], rows[-1][0] + 1) for rows in self._sentences(block)]

    @property
    def ends_with_blank(self) -> bool:
        return not self.marks_sentences

    def header_block(self, source: str) -> Block | None:
        return (
            Block(source, self.first_row - 1, join_cells(self.header, self.delimiter) + "\n") if self.header else None
        )

    def read(self, block: Block, schema: Schema) -> Iterator[Batch]:
        sentences = list(self._sentences(block))
        layers = schema.layers(self.inputs)
        for index, cells in itertools.chain.from_iterable(sentences):
            try:
                self._check(cells, layers)
            except ValueError as error:
                raise block.fault(index, str(error)) from None
        columns = ([[self._value(cells, layer) for _, cells in rows] for rows in sentences] for layer in layers)
        origin = Origin(block, self.name, lines=[[index for index, _ in rows] for rows in sentences])
        yield Batch.of_cells(Cells.of_columns(*columns), layers, origin)

    def starts_document(self, line: str) -> bool:
        return not _DOCUMENT_MARKS.isdisjoint(map(str.strip, split_cells(line, self.delimiter, self.width)))

    def _value(self, cells: list[str], layer: str) -> str:
        return unescape_formula(cells[self.columns[layer]].strip())

    def _check(self, cells: list[str], layers: tuple[str, ...]) -> None:
        if len(cells) < self.width or any(cells[self.width :]):
            raise ValueError(f"expected {self.width} cells, found {len(cells)}")
        if not (word := self._value(cells, WORD)):
            raise ValueError("the word is empty")
        if "\t" in word:
            raise ValueError(f"the word {word[:40]!r} holds a tab")
        if TAG in layers:
            checked_label(self._value(cells, TAG))

    def _sentences(self, block: Block) -> Iterator[list[Row]]:
        rows: list[Row] = []
        ids = dict.fromkeys(self.ids, "")
        for index in range(max(self.first_row - block.first_line, 0), len(block)):
            cells = split_cells(block.lines[index], self.delimiter, self.width)
            stripped = [cell.strip() for cell in cells]
            is_token = any(stripped) and stripped[: self.width] != self.header and _DOCUMENT_MARKS.isdisjoint(stripped)
            if is_token:
                named = {column: stripped[column] for column in self.ids if column < len(cells) and stripped[column]}
                ends = ids != ids | named or (bool(rows) and self._starts_again(rows[-1][1], cells))
                ids |= named
            else:
                ends = not self.marks_sentences or any(stripped)
            if ends and rows:
                yield rows
                rows = []
            if is_token:
                rows.append((index, cells))
        if rows:
            yield rows

    def _starts_again(self, before: list[str], cells: list[str]) -> bool:
        if self.position is None or self.position >= min(len(before), len(cells)):
            return False
        places = [row[self.position].strip().zfill(20) for row in (before, cells)]
        return places[1] <= places[0]

    def _last_boundary(self, text: str) -> int:
        """Return the offset of the last sentence that is known to start in some lines."""
        block = Block("", self.first_row, text)
        starts = [rows[0][0] for rows in self._sentences(block)]
        if len(starts) < 2 or (len(starts) == 2 and self.marks_sentences):
            return len(text) if text.isspace() and not self.marks_sentences else 0
        return sum(len(line) + 1 for line in block.lines[: starts[-1]])


def _span_table(sample: Sample, schema: Schema) -> Table | None:
    may_be_one = schema.gold and schema.predicts(ENTITY) and not sample.source.layout.has_columns
    return span_table(sample) if may_be_one else None


def _is_column_file(table: Table, sample: Sample, schema: Schema) -> bool:
    """Say whether a table with tabs or spaces and no header is left to the column reader, which is much faster."""
    if not schema.gold and table.delimiter == SPACES:
        return True
    is_numbered = table.width > 2 and any(column.ids or column.positions for column in table.columns[:2])
    is_quoted = table.width > 1 and all(line.startswith('"') and line.endswith('"') for line in sample.head)
    return not (is_quoted or (is_numbered and not sample.is_grouped) or (schema.gold and table.has_lists))


def _as_records(sample: Sample, table: Table, schema: Schema) -> tuple[Reader, Iterator[Block]]:
    names = table.names.copy() or [str(number) for number in range(1, table.width + 1)]
    while len(names) > 1 and not names[-1]:
        names.pop()
    if twice := [name for name, count in Counter(names).items() if count > 1]:
        raise sample.fault(f"two columns are named {quoted(repr(twice[0]))}")
    lines = map(without_marks, sample.blocks())
    blocks = csv_records(lines, table.delimiter, names, table.first_row, schema.gold)
    records = Sample(sample.source, blocks, sample.wait)
    return JsonlReader().open_records(records, schema, "a table with a sentence a row")
