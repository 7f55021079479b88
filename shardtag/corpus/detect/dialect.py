"""Guessing a table's dialect: its delimiter, its width and its header. Corpora, records and word lists all ask here.

`csv.Sniffer` does not serve: it knows no titles, ragged rows or runs of spaces, and takes prose for a table.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import NamedTuple

from shardtag.caching import cached_property
from shardtag.corpus.detect.profiles import WORD_NAMES, ColumnProfile, is_label_name, plain_name, profile_columns
from shardtag.corpus.detect.sample import Sample
from shardtag.corpus.io.csv_cells import SPACES, split_cells
from shardtag.corpus.schema import Schema
from shardtag.corpus.shapes import commonest, is_number, is_wordy, mostly
from shardtag.errors import option, quoted

DELIMITERS = "\t,;|"
MOST_TITLE_LINES = 20
MOST_COLUMNS = 250_000  # a line with more cells is not taken for a row
MOST_SPACED_NAMES = 1000  # in a header

Rows = list[list[str]]


class Dialect(NamedTuple):
    delimiter: str
    width: int
    header: int | None = None  # the index of its line


def _guess_dialect(
    lines: list[str], delimiters: Iterable[str], find_header: Callable[[Rows, Dialect], int | None]
) -> Dialect | None:
    """Return the dialect that gives the earliest header, or else the first that gives most rows the same width.

    `find_header` gets the rows as one dialect splits them, and returns the index of a header that it knows.
    """
    headed, regular = [], []
    for delimiter in delimiters:
        rows = [[cell.strip() for cell in split_cells(line, delimiter)] for line in lines]
        dialect = Dialect(delimiter, commonest(map(len, rows[1:] or rows), 1))
        if (header := find_header(rows, dialect)) is not None:
            headed.append(Dialect(delimiter, len(rows[header]), header))
        elif _is_regular(rows, dialect):
            regular.append(dialect)
    if headed:
        # Spaces split a title too, so they come last.
        return min(headed, key=lambda dialect: (dialect.delimiter == SPACES, dialect.header))
    if len(regular) > 1 and _is_spaced(lines, regular[0], regular[-1]):
        return regular[-1]
    return regular[0] if regular else None


def likeliest_dialect(lines: Sequence[str], delimiters: Iterable[str]) -> Dialect:
    """For rows that may be ragged, return the dialect whose delimiter is on the most lines, or gives the most cells."""
    dialects = (Dialect(mark, commonest((len(split_cells(line, mark)) for line in lines), 1)) for mark in delimiters)
    # A delimiter within quotes counts too, since it is the reason for them.
    return max(dialects, key=lambda dialect: (sum(dialect.delimiter in line for line in lines), dialect.width))


def is_too_wide(lines: Sequence[str], delimiter: str) -> bool:
    marks = " \t" if delimiter == SPACES else delimiter
    return any(sum(map(line.count, marks)) >= MOST_COLUMNS for line in lines)


def _is_regular(rows: Rows, dialect: Dialect) -> bool:
    """Say whether four rows in five have the dialect's width. A single column counts as split at spaces."""
    splits = dialect.width > 1 or dialect.delimiter == SPACES
    return splits and 5 * sum(len(row) == dialect.width for row in rows) >= 4 * len(rows)


def _is_spaced(lines: list[str], punctuated: Dialect, spaced: Dialect) -> bool:
    """Say whether a table with as many commas on each line is split at spaces all the same, as `dog N,sg` is."""
    mark = punctuated.delimiter
    if mark == "\t" or spaced.delimiter != SPACES or spaced.width == 1:
        return False
    return not mostly(f"{mark} " in line or line.partition(mark)[0][-1:].isdecimal() for line in lines)


class Table:
    """The first rows of a CSV file, split by the dialect that its header or its shape shows."""

    def __init__(self, sample: Sample, dialect: Dialect) -> None:
        self.delimiter, self.width, header = dialect
        self.header_line = None if header is None else sample.lines[header]
        self.names = [] if header is None else self._cells(sample.lines[header])
        self.first_row = 1 if header is None else sample.numbers[header] + 1  # the number of its line
        self._lines = sample.lines if header is None else sample.lines[header + 1 :]

    def _cells(self, line: str, width: int | None = None) -> list[str]:
        return [cell.strip() for cell in split_cells(line, self.delimiter, width)]

    @cached_property
    def columns(self) -> list[ColumnProfile]:
        rows = (self._cells(line, self.width) for line in self._lines)
        data = [row for row in rows if row != self.names and "-DOCSTART-" not in row]
        return profile_columns(data, self.names, self.width)

    @cached_property
    def has_lists(self) -> bool:
        """Whether a row is a sentence: some column has several labels in a cell, and another as many words."""
        if any(mostly(value[:1] + value[-1:] == "[]" for value in column.values) for column in self.columns):
            return True
        content = (column.values for column in self.columns if not column.ids)
        return sum(mostly(len(value.replace(",", " , ").split()) > 1 for value in values) for values in content) > 1


def token_table(sample: Sample, schema: Schema) -> Table | None:
    """Return the sample as a table of words and labels, if it is one."""
    layouts = (sample.source.layout, schema.layout)
    names = {name.casefold() for each in layouts for name in (each.word, each.label) if name and not name.isdecimal()}
    delimiters = [delimiter for delimiter in DELIMITERS + SPACES if not is_too_wide(sample.head, delimiter)]
    find_header = partial(_named_header, names=names, gold=schema.gold, is_named=sample.has_ending((".csv", ".tsv")))
    if not sample.lines or not (dialect := _guess_dialect(sample.head, delimiters, find_header)):
        return None
    if dialect.header is None:
        rows = [[cell.strip() for cell in split_cells(line, dialect.delimiter)] for line in sample.head]
        dialect = dialect._replace(header=_odd_first_row(rows, dialect.width))
    return Table(sample, dialect)


def text_table(sample: Sample, name: str) -> Table:
    """Return the sample as a table that has a column of this name or number."""
    delimiters = DELIMITERS if sample.has_ending((".tsv",)) else ",\t;|"
    if name.isdecimal() and (headless := _headless_table(sample, delimiters, name)):
        return headless
    if not sample.lines:
        return Table(sample, Dialect(",", 1))

    def find_header(rows: Rows, _: Dialect) -> int | None:
        headers = (index for index, row in enumerate(rows) if name.strip().casefold() in map(str.casefold, row))
        return next(headers, None)

    first, *later = sample.lines[:MOST_TITLE_LINES]
    # A long text is no header, and is slow to split.
    lines = [first, *(line if len(line) < MOST_COLUMNS else "" for line in later)]
    dialect = _guess_dialect(lines, delimiters, find_header)
    if not dialect or dialect.header is None:
        cause = f"the file is not JSON Lines or Parquet, and no header names a column {name!r}"
        raise sample.fault(f"{option('text_field')}: {cause}; it starts {quoted(repr(first[:80]))}")
    return Table(sample, dialect)


def _headless_table(sample: Sample, delimiters: str, number: str) -> Table | None:
    """Return the table that has a column of this number, unless its first row has that as a column's name."""
    by_tabs = likeliest_dialect(sample.head, "\t")
    dialect = by_tabs if by_tabs.width > 1 else likeliest_dialect(sample.head, delimiters)
    # In a single column, a delimiter on a few lines is part of their texts.
    table = Table(sample, dialect if dialect.width > 1 else Dialect(delimiters[0], 1))
    # A name stands above texts, and an id or a score above other numbers.
    cells = (column.values for column in table.columns)
    is_name = any(values[:1] == [number] and mostly(not is_number(value) for value in values[1:]) for values in cells)
    return None if is_name or number not in map(str, range(1, table.width + 1)) else table


def _named_header(rows: Rows, dialect: Dialect, names: set[str], gold: bool, is_named: bool) -> int | None:
    """Return the index of a first row that has one of the `names`, or a usual name for the words."""
    if dialect.width > MOST_SPACED_NAMES if dialect.delimiter == SPACES else dialect.width == 1:
        return None
    for index, row in enumerate(rows[:MOST_TITLE_LINES]):
        names_words = any(plain_name(cell) in WORD_NAMES for cell in row)
        has_name = not names.isdisjoint(map(str.casefold, row))
        if not names_words and not has_name:
            continue
        below = rows[index + 1 :]
        # A name that comes again below is a value, unless the whole header does.
        values = {cell for later in below if later != row for cell in later}
        has_name = has_name and values.isdisjoint(names.intersection(row))
        label = next(filter(is_label_name, row), None)
        names_both = names_words and label is not None and label not in values
        as_wide = not below or mostly(len(later) == len(row) for later in below)
        fits_table = as_wide and len(row) > 1
        one_name_suffices = is_named or (fits_table and not gold and index == 0)
        looks_like_names = fits_table and all(cell.count(" ") < 3 for cell in row)
        if (one_name_suffices and (has_name or names_words)) or (looks_like_names and (has_name or names_both)):
            follows_titles = all(sum(map(bool, title)) < sum(map(bool, row)) for title in rows[:index])
            if follows_titles or not as_wide or len(rows[0]) != len(row):
                return index
    return None


def _odd_first_row(rows: Rows, width: int) -> int | None:
    """Return the index of the first full row, if that has a word where all others have a label or a number."""
    full = [index for index, row in enumerate(rows) if len(row) == width and sum(map(bool, row)) > 1]
    if len(full) < 4 or rows[full[0]][0].startswith(("#", "-DOCSTART-")):
        return None
    first = rows[full[0]]
    body = [row for row in rows[full[0] + 1 :] if row != first and not row[0].startswith("#")]
    for cell, column in zip(first, profile_columns(body, None, width), strict=True):
        regular = (column.tags or column.numbers) and column.counts and not any(map(is_wordy, column.counts))
        if regular and is_wordy(cell) and not any(map(is_number, first)) and column.variety < len(column.values):
            return full[0]
    return None
