"""CRFsuite's data format. A line is a token: its label, and after tabs its attributes, each perhaps with a value."""

import itertools
import re
from collections.abc import Iterator

from shardtag.corpus.attributes import AttributeWriter
from shardtag.corpus.cells import Cells
from shardtag.corpus.document import FEATURES, TAG, Document, Origin
from shardtag.corpus.formats.base import Fit, Format, mostly
from shardtag.corpus.records import checked_label
from shardtag.corpus.schema import Schema
from shardtag.corpus.sources import Block

_ATTRIBUTE = re.compile(r"((?:\\[\\:]|[^:])*)(?::(.*))?", re.DOTALL)
_ESCAPE = re.compile(r"\\([\\:])")


class Crfsuite(Format):
    name = "crfsuite"
    description = "ready-made features"
    multiline = True

    def serves(self, schema: Schema) -> bool:
        return schema.labels_tokens

    def fit(self, sample: list[str], schema: Schema) -> Fit:
        if schema.ready_made:
            return Fit.CERTAIN if not sample or "\t" in "".join(sample) else Fit.NO
        return Fit.CERTAIN if schema.inputs is None and _has_attributes(sample) else Fit.NO

    @property
    def inputs(self) -> tuple[str, ...]:
        return (FEATURES,)

    def read(self, block: Block, schema: Schema) -> Iterator[Document]:
        writer = AttributeWriter()
        labels: list[list[str]] = []
        for filled, lines in itertools.groupby(enumerate(block.lines), lambda item: bool(item[1].strip())):
            if not filled:
                continue
            labels.append([])
            tokens = []
            try:
                for index, line in lines:  # noqa: B007 (a fault names it)
                    label, attributes = _token(line)
                    labels[-1].append(checked_label(label) if schema.gold else "")
                    tokens.append(attributes)
                writer.add(tokens)
            except ValueError as error:
                raise block.fault(index, str(error)) from None
        document = Document(None, {FEATURES: writer.take()}, origin=Origin(block, self.name))
        yield document.with_layers(tag=Cells.of_columns(labels)) if schema.gold else document

    def write(self, document: Document, schema: Schema) -> str:
        """A label a line, as CRFsuite answers."""
        return "".join("".join(f"{tag}\n" for tag in tags) + "\n" for tags in document.layers[TAG].column(0))


def _has_attributes(sample: list[str]) -> bool:
    """Whether most lines are a label and then fields, most of them such as w[0]=dog."""
    rows = [line.split("\t") for line in sample]
    # A word with its morphology, such as Case=Nom, has as few fields, but then it is the first that varies most.
    fewest = 1 if len({row[0] for row in rows}) < len({tuple(row[1:]) for row in rows}) else 3
    return mostly(len(row) > fewest and mostly("=" in cell for cell in row[1:]) for row in rows)


def _token(line: str) -> tuple[str, list[str] | dict[str, float]]:
    """A line's label and attributes."""
    label, *fields = line.split("\t")
    if not fields:
        raise ValueError("expected a label, a tab, and attributes between tabs")
    fields = list(filter(None, fields))
    return label.strip(), _valued(fields) if ":" in line or "\\" in line else fields


def _valued(fields: list[str]) -> dict[str, float]:
    values: dict[str, float] = {}
    for match in filter(None, map(_ATTRIBUTE.fullmatch, fields)):
        name = _ESCAPE.sub(r"\1", match[1]) if "\\" in match[1] else match[1]
        try:
            values[name] = values.get(name, 0) + (1 if match[2] is None else float(match[2]))
        except ValueError:
            advice = "write a colon in a name as \\:"
            raise ValueError(f"{match[0][:40]!r} has no number after its colon; {advice}") from None
        if not abs(values[name]) <= 1e9:
            raise ValueError(f"{match[0][:40]!r} has a value beyond 1e9")
    return values
