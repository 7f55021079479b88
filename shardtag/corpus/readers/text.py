"""Plain text, a sentence a line: raw, or segmented into words."""

from collections.abc import Iterator

from shardtag.corpus.batch import TAG, WORD, Batch, Origin
from shardtag.corpus.detect.sample import Sample
from shardtag.corpus.io.sources import Block
from shardtag.corpus.readers.base import Fit, Reader
from shardtag.corpus.readers.prose import ProseReader
from shardtag.corpus.schema import TEXT, Schema
from shardtag.text.cells import Cells


class TextReader(Reader):
    name = "text"
    description = "plain text"
    offers = (TEXT, WORD, TAG)  # as `word/tag` items, in which it is answered

    def serves(self, schema: Schema) -> bool:
        return not schema.gold

    def fit(self, sample: Sample, schema: Schema) -> Fit:
        return Fit.POSSIBLE

    def open(self, sample: Sample, schema: Schema) -> tuple[Reader, Iterator[Block]]:
        if schema.reads_paragraphs:
            return ProseReader().open(sample, schema)
        # A byte order mark within a text to predict is part of it.
        return super().open(sample, schema) if schema.gold else (self, sample.blocks())

    def read(self, block: Block, schema: Schema) -> Iterator[Batch]:
        yield Batch(block.lines, origin=Origin(block, self.name))


class WordsReader(TextReader):
    """This reads words between spaces, from which a segmenter learns."""

    name = "words"
    description = "words without tags"

    def serves(self, schema: Schema) -> bool:
        return schema.gold and (schema.predicts_only(WORD) or (schema.predicts(WORD) and schema.scoring))

    def read(self, block: Block, schema: Schema) -> Iterator[Batch]:
        yield Batch(block.lines, {WORD: Cells.of_text(block.lines, words=True)}, origin=Origin(block, self.name))
