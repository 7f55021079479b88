"""Column files, as CoNLL's shared tasks and CRF++ have them: a token a line, and a blank line after each sentence."""

import re
import statistics

import numpy as np
from numpy.typing import NDArray

from shardtag.corpus import rows
from shardtag.corpus.cells import Cells
from shardtag.corpus.sources import Block

_CELL = re.compile(r"[^ \t]+")
_SPAN_LABEL_LAST = re.compile(r"\s*\S+\s+(\S+\s+)*(O|[BMESI]([-_]\S+|\d)?)\s*")
_DOCUMENT_START = re.compile(r"^-DOCSTART-(?:([ \t]).*?)?(?=[ \t]*$)", re.MULTILINE)


def _cells_per_line(sample: list[str]) -> list[int]:
    """How many cells each line has. Spaces are part of a cell if only the tabs give every line as many."""
    lines = [line for line in sample if not _DOCUMENT_START.match(line)]
    by_runs = [len(_CELL.findall(line)) for line in lines]
    by_tabs = [line.rstrip(" \t").count("\t") + 1 for line in lines]
    return by_tabs if len(set(by_runs)) > 1 and len(set(by_tabs)) == 1 and by_tabs[0] > 1 else by_runs


def column_count(sample: list[str]) -> int:
    return statistics.mode(_cells_per_line(sample) or [1])


def mostly_short(sample: list[str]) -> bool:
    """Whether most lines could be a word, with or without its label."""
    return statistics.median_high(_cells_per_line(sample) or [1]) <= 2


def looks_tabular(sample: list[str]) -> bool:
    """Whether running text could hardly look so: every line has as many cells, and has tabs or is one of many."""
    counts = _cells_per_line(sample)
    return len(set(counts)) == 1 and (all("\t" in line for line in sample) or len(set(sample)) > 20)


def looks_labelled(sample: list[str]) -> bool:
    """Whether these are tokens with labels, not sentences: most end in a span's label, or a last column repeats."""
    if 2 * sum(bool(_SPAN_LABEL_LAST.fullmatch(line)) for line in sample) > len(sample):
        return True
    endings = {line.split()[-1] for line in sample}
    return looks_tabular(sample) and all(map(str.isascii, endings)) and 2 * len(endings) < len(set(sample))


def read_columns(block: Block, width: int) -> Cells:
    try:
        return rows.read_columns(block.text, width)
    except rows.BadLine as error:
        index = error.args[0]
        raise block.fault(index, f"expected {width} columns, found {len(_CELL.findall(block.lines[index]))}") from None


def append_column(cells: Cells, names: Cells, labels: NDArray[np.uint16]) -> str:
    text = rows.rewrite(cells, [(cells.columns, names, labels)])
    # Scorers want as many columns there too.
    return _DOCUMENT_START.sub(lambda line: line[0] + (line[1] or "\t") + "O", text) if "-DOCSTART-" in text else text
