"""A small format. A line is a sentence: its words, then " ||| ", then their tags.

To offer it, move it to corpus/formats/ and add `Parallel()` to the list in corpus/formats/registry.py.
"""

from collections.abc import Iterator

from shardtag.corpus.cells import Cells
from shardtag.corpus.document import TAG, WORD, Document, Origin
from shardtag.corpus.formats.base import Fit, Format
from shardtag.corpus.sample import Sample
from shardtag.corpus.schema import Schema
from shardtag.corpus.shapes import mostly
from shardtag.corpus.sources import Block

BARS = " ||| "


class Parallel(Format):
    name = "parallel"
    description = "words and then their tags"

    def serves(self, schema: Schema) -> bool:
        return not schema.has_trees

    def fit(self, sample: Sample, schema: Schema) -> Fit:
        return Fit.CERTAIN if mostly(BARS in line for line in sample.head) else Fit.NO

    def read(self, block: Block, schema: Schema) -> Iterator[Document]:
        words = [line.partition(BARS)[0].split() for line in block.lines]
        tags = [line.partition(BARS)[2].split() for line in block.lines]
        for index in range(len(block)):
            if len(words[index]) != len(tags[index]):
                raise block.fault(index, "every word needs one tag")
        yield Document.of_cells(Cells.of_columns(words, tags), (WORD, TAG), Origin(block, self.name))

    def write(self, document: Document, schema: Schema) -> str:
        sentences = zip(document.layers[WORD].column(0), document.layers[TAG].column(0), strict=True)
        return "".join(f"{' '.join(words)}{BARS}{' '.join(tags)}\n" for words, tags in sentences)
