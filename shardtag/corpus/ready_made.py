"""Files of ready-made features: CRFsuite's data format, and JSON Lines. Each gives a cell of features and a label."""

import itertools
import re

import numpy as np

from shardtag.corpus.attributes import AttributeWriter
from shardtag.corpus.cells import Cells
from shardtag.corpus.records import Record, cell_of, checked_label, list_in, read_records
from shardtag.corpus.segments import MAX_LABELS
from shardtag.corpus.sources import Block
from shardtag.errors import ShardtagError

_ATTRIBUTE = re.compile(r"((?:\\[\\:]|[^:])*)(?::(.*))?", re.DOTALL)
_ESCAPE = re.compile(r"\\([\\:])")


def looks_like_crfsuite(sample: list[str]) -> bool:
    """Whether most lines are a label and then fields, most of them such as w[0]=dog."""
    rows = [line.split("\t") for line in sample]
    # A word with its morphology, such as Case=Nom, has as few fields, but then it is the first that varies most.
    least = 1 if len({row[0] for row in rows}) < len({tuple(row[1:]) for row in rows}) else 3
    fields = [row[1:] for row in rows]
    return 2 * sum(len(row) >= least and 2 * sum("=" in cell for cell in row) > len(row) for row in fields) > len(rows)


def read_crfsuite(block: Block, gold: bool) -> Cells:
    """A token a line: its label, and then after tabs, its attributes, each perhaps with a colon and a value."""
    writer, labels = AttributeWriter(), []
    for blank, numbered in itertools.groupby(enumerate(block.lines), lambda item: not item[1].strip()):
        tokens = []
        for index, line in () if blank else numbered:
            label, *fields = line.split("\t")
            try:
                if not fields:
                    raise ValueError("expected a label, a tab, and attributes between tabs")
                labels.append(checked_label(label.strip()) if gold else "")
                tokens.append(_attributes(fields) if ":" in line or "\\" in line else list(filter(None, fields)))
            except ValueError as error:
                raise block.fault(index, str(error)) from None
        if tokens:
            try:
                writer.add(tokens)
            except ValueError as error:
                raise block.fault(index, str(error)) from None
    return _with_labels(writer.take(), labels) if gold else writer.take()


def _attributes(fields: list[str]) -> dict[str, float]:
    values: dict[str, float] = {}
    for match in filter(None, map(_ATTRIBUTE.fullmatch, filter(None, fields))):
        name = _ESCAPE.sub(r"\1", match[1]) if "\\" in match[1] else match[1]
        try:
            values[name] = values.get(name, 0) + (1 if match[2] is None else float(match[2]))
        except ValueError:
            raise ValueError(
                f"{match[0][:40]!r} has no number after its colon; write a colon in a name as \\:"
            ) from None
        if not abs(values[name]) <= 1e9:
            raise ValueError(f"{match[0][:40]!r} has a value beyond 1e9")
    return values


def read_feature_records(block: Block) -> Cells:
    writer, labels = AttributeWriter(), list[str]()

    def read(record: Record) -> None:
        if record == {"tokens": []}:
            return
        tokens, answers = list_in(record, "features"), list_in(record, "labels")
        if len(tokens) != len(answers):
            raise ValueError(f"there are {len(tokens)} tokens but {len(answers)} labels")
        if tokens:
            writer.add(tokens)
            names = answers if {*map(type, answers)} == {str} else list(map(cell_of, answers))
            labels.extend(names)
            for name in {*names}:
                checked_label(name)

    read_records(block, read)
    return _with_labels(writer.take(), labels)


def _with_labels(cells: Cells, labels: list[str]) -> Cells:
    numbers = {label: number for number, label in enumerate(dict.fromkeys(labels))}
    if len(numbers) > MAX_LABELS:
        raise ShardtagError(f"the data has over {MAX_LABELS:,} labels, which is the limit; is the --format right?")
    return cells.with_column(Cells.of_strings(list(numbers)), np.array([numbers[x] for x in labels], np.uint16))
