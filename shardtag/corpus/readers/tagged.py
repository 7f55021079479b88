"""`word/tag` text, a sentence a line."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from shardtag.corpus.batch import TAG, WORD, Batch, Origin
from shardtag.corpus.detect.sample import HEAD_CHARACTERS, Sample
from shardtag.corpus.detect.tagged_text import TAG_SEPARATORS, is_tagged
from shardtag.corpus.io.sources import Block
from shardtag.corpus.readers.base import Fit, Reader
from shardtag.corpus.readers.entity_tags import Compound
from shardtag.corpus.schema import TEXT, Schema
from shardtag.errors import option
from shardtag.text.cells import Cells
from shardtag.text.items import BadItem, split_items

# The People's Daily opens each line with its id, and brackets names: [中央/n 电台/n]nt.
_LINE_ID = re.compile(r"\s*\d{8}-\d\d-\d{3}-\d{3}/m(?=\s|$)")
_BRACKET_END = re.compile(r"(.+/[^\]/]+)((?:\]/?[A-Za-z]*)+)")
_DELIMITERS = ",，;|"
_PRINTED_LIST = re.compile(r"\s*\[([^/].*\w)\]\s*")  # as HanLP prints its items


@dataclass(frozen=True)
class TaggedReader(Reader):
    """This reads `word/tag` items. Each separator is a format of its own."""

    description = "words with their tags"
    offers = (TEXT, WORD, TAG)
    gold_only = True

    separator: str = "/"
    delimiter: str | None = None  # between items, besides spaces

    @property
    def name(self) -> str:  # type: ignore[override]
        return TAG_SEPARATORS[self.separator]

    def fit(self, sample: Sample, schema: Schema) -> Fit:
        delimiter = _delimiter_of(sample.head, self.separator)
        if not schema.gold:
            return Fit.LIKELY if is_tagged(map(replace(self, delimiter=delimiter)._spaced, sample.head)) else Fit.NO
        if delimiter:
            return Fit.CERTAIN
        # In a column file, labels such as B_NP could pass for items, but the words before them could not.
        starts_with_items = schema.predicts(WORD) or _separator_of([line.split()[0] for line in sample.head])
        if starts_with_items and _separator_of(" ".join(sample.head).split()) == self.separator:
            return Fit.LIKELY
        is_usual = self.separator == "/" and schema.answers == (WORD, TAG) and not schema.scoring
        return Fit.POSSIBLE if is_usual else Fit.NO

    def with_layout(self, sample: Sample, schema: Schema) -> Reader:
        return replace(self, delimiter=_delimiter_of(sample.head, self.separator))

    def read(self, block: Block, schema: Schema) -> Iterator[Batch]:
        lines = [self._without_markup(line)[0] for line in block.lines]
        try:
            cells = split_items(Cells.of_text(lines, words=True), self.separator)
        except BadItem as error:
            ends = np.cumsum([len(line.split()) for line in lines])
            index = int(np.searchsorted(ends, error.args[0], "right"))
            item = lines[index].split()[error.args[0] - ends[index]]
            cause = f"{item[:40]!r} is not of the form word{self.separator}tag"
            raise block.fault(index, cause + _advice(schema)) from None
        yield Batch.of_cells(cells, (WORD, TAG), Origin(block, self.name))

    def compounds(self, block: Block) -> list[list[Compound]]:
        return [self._without_markup(line)[1] for line in block.lines]

    def _spaced(self, line: str) -> str:
        """Put a space for each delimiter that follows a tag. Any other is a word, or part of one."""
        if not self.delimiter:
            return line
        if listed := _PRINTED_LIST.fullmatch(line):
            line = listed[1]
        separator, delimiter = re.escape(self.separator), re.escape(self.delimiter)
        return re.sub(rf"({separator}(?:[^\s{separator}{delimiter}]+|{delimiter})){delimiter}", r"\1 ", line)

    def _without_markup(self, line: str) -> tuple[str, list[Compound]]:
        line = self._spaced(line)
        if line_id := _LINE_ID.match(line):
            line = line[line_id.end() :]
        return _without_brackets(line) if "]" in line and self.separator == "/" else (line, [])


@dataclass(frozen=True)
class TaggedLinesReader(Reader):
    """This reads the same items, each on a line of its own, and a blank line after each sentence."""

    name = "tagged-lines"
    description = "a word with its tag on each line"
    offers = (TEXT, WORD, TAG)
    gold_only = True
    multiline = True

    separator: str = "/"

    def fit(self, sample: Sample, schema: Schema) -> Fit:
        alone = schema.gold and sample.is_grouped and all(len(line.split()) == 1 for line in sample.head)
        # Tables have bars between their cells, and commas before labels such as B_PER.
        is_table = all("," in line or ";" in line for line in sample.head)
        return Fit.SURE if alone and not is_table and _separator_of(sample.head) not in (None, "|") else Fit.NO

    def with_layout(self, sample: Sample, schema: Schema) -> Reader:
        return TaggedLinesReader(_separator_of(sample.head) or "/")

    def read(self, block: Block, schema: Schema) -> Iterator[Batch]:
        lines = list(map(list, self.records(block)))
        items = Cells.of_columns([[block.lines[index].strip() for index in sentence] for sentence in lines])
        try:
            cells = split_items(items, self.separator)
        except BadItem as error:
            index = [index for sentence in lines for index in sentence][error.args[0]]
            cause = f"{block.lines[index][:40]!r} is not of the form word{self.separator}tag"
            raise block.fault(index, cause) from None
        yield Batch.of_cells(cells, (WORD, TAG), Origin(block, self.name, lines=lines))


def _separator_of(items: list[str]) -> str | None:
    """Return the separator that splits the most items, if that is more than half of them."""
    counts = {separator: sum(separator in item[1:-1] for item in items) for separator in TAG_SEPARATORS}
    best = max(counts, key=counts.__getitem__)
    return best if 2 * counts[best] > len(items) else None


def _delimiter_of(lines: list[str], separator: str) -> str | None:
    """Return the delimiter that follows most tags, as in `我们/r,今天/t`, if nearly all that it divides are items."""
    text = "\n".join(line[:HEAD_CHARACTERS] for line in lines)
    for delimiter in _DELIMITERS.replace(separator, ""):
        if delimited := len(re.findall(rf"{re.escape(separator)}[\w-]{{1,20}}{re.escape(delimiter)}", text)):
            pieces = text.replace(delimiter, " ").split()
            items = sum(separator in piece and not piece[-1].isdigit() for piece in pieces)
            if 5 * items >= 4 * len(pieces) and 2 * delimited > len(pieces) - len(lines):
                return delimiter
    return None


def _advice(schema: Schema) -> str:
    if schema.predicts_only(WORD):
        return f"; or use {option('format', 'words')}"
    return "; for words without tags, use the task seg" if schema.predicts(WORD) else ""


def _without_brackets(line: str) -> tuple[str, list[Compound]]:
    """Remove the brackets that pair up, and return what they held. Any other is part of its word or tag."""
    items = line.split()
    opened: list[int] = []
    compounds = []
    for index, item in enumerate(items):
        word = item[: item.rfind("/", 1, -1)]
        opened += [index] * (len(word) - 1 - len(word[:-1].lstrip("[")))
        closing = _BRACKET_END.fullmatch(item) if opened else None
        if closing:
            items[index] = closing[1]
            for tag in closing[2].split("]")[1 : len(opened) + 1]:
                start = opened.pop()
                items[start] = items[start][1:]
                compounds.append(Compound(start, index + 1, tag.removeprefix("/")))
    return " ".join(items), compounds
