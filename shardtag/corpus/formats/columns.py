"""Column files, as CoNLL's shared tasks and CRF++ have them: a token a line, and a blank line after each sentence."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from shardtag.corpus import rows
from shardtag.corpus.document import TAG, Document, Origin, column_layers
from shardtag.corpus.formats.base import Fit, Format, commonest, mostly, sample_of
from shardtag.corpus.schema import Schema
from shardtag.corpus.sources import Block
from shardtag.errors import option

_CELL = re.compile(r"[^ \t]+")
_SPAN_LABEL_LAST = re.compile(r"\s*\S+\s+(\S+\s+)*(O|[BMESI]([-_]\S+|\d)?)\s*")
_DOCUMENT_START = re.compile(r"^-DOCSTART-(?:([ \t]).*?)?(?=[ \t]*$)", re.MULTILINE)


@dataclass(frozen=True)
class Columns(Format):
    name = "columns"
    description = "a labelled token a line"
    multiline = True

    width: int = 2

    def serves(self, schema: Schema) -> bool:
        return schema.labels_tokens and not schema.ready_made

    def fit(self, sample: list[str], schema: Schema) -> Fit:
        if schema.gold and schema.raw:
            return Fit.PLAUSIBLE if _is_labelled(sample) else Fit.NO
        if not self.serves(schema):
            return Fit.NO
        if schema.gold:
            return Fit.POSSIBLE
        words_alone = not sample or mostly(width <= 2 for width in _widths(sample))
        needed = schema.layers() != column_layers(1)
        return Fit.PLAUSIBLE if needed or _is_table(sample) or (schema.token_a_line and words_alone) else Fit.NO

    def with_layout(self, head: list[Block], schema: Schema) -> Format:
        return Columns(commonest(_widths(sample_of(head)), default=1))

    @property
    def inputs(self) -> tuple[str, ...]:
        return column_layers(self.width - 1)

    def read(self, block: Block, schema: Schema) -> Iterator[Document]:
        layers = schema.layers(self.inputs)
        # A file to predict may have its labels, which are kept and never read.
        allowed = [len(layers)] if schema.gold else [len(layers), len(layers) + 1]
        try:
            cells = rows.read_columns(block.text, self.width)
        except rows.BadLine as error:
            index = error.args[0]
            cause = f"expected {self.width} columns, found {len(_CELL.findall(block.lines[index]))}"
            sure = len(layers) > 1 and self.width in allowed
            raise block.fault(index, cause if sure else cause + _advice(schema)) from None
        if self.width not in allowed:
            if cells.tokens:
                cause = f"expected {' or '.join(map(str, allowed))} columns, found {self.width}"
                raise block.fault(int(cells.lines()[0]), cause + _advice(schema))
            cells = rows.read_columns(block.text, len(layers))
        yield Document.of_cells(cells, layers, Origin(block, self.name, cells))

    def write(self, document: Document, schema: Schema) -> str:
        """The file as it was read, with one more column."""
        assert document.origin and document.origin.rows
        cells = document.origin.rows
        text = rows.rewrite(cells, {cells.columns: document.layers[TAG]})
        if "-DOCSTART-" not in text:
            return text
        # Scorers want as many columns there too.
        return _DOCUMENT_START.sub(lambda line: line[0] + (line[1] or "\t") + "O", text)


def _advice(schema: Schema) -> str:
    if schema.gold:
        return ""
    if len(schema.layers()) > 1:
        return f": {schema.needs}"
    return f": if each line is a sentence, add {option('format', 'text')}"


def _widths(sample: list[str]) -> list[int]:
    """How many cells each line has. Spaces are part of a cell if only the tabs give every line as many."""
    lines = [line for line in sample if not _DOCUMENT_START.match(line)]
    by_runs = [len(_CELL.findall(line)) for line in lines]
    by_tabs = [line.rstrip(" \t").count("\t") + 1 for line in lines]
    return by_tabs if len(set(by_runs)) > 1 and len(set(by_tabs)) == 1 and by_tabs[0] > 1 else by_runs


def _is_table(sample: list[str]) -> bool:
    """Whether running text could hardly look so: every line has as many cells, and has tabs or is one of many."""
    return len(set(_widths(sample))) == 1 and (all("\t" in line for line in sample) or len(set(sample)) > 20)


def _is_labelled(sample: list[str]) -> bool:
    """Whether these are tokens with labels, not sentences: most end in a span's label, or a last column repeats."""
    if mostly(map(_SPAN_LABEL_LAST.fullmatch, sample)):
        return True
    endings = {line.split()[-1] for line in sample}
    return _is_table(sample) and all(map(str.isascii, endings)) and 2 * len(endings) < len(set(sample))
