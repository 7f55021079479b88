"""Word segmentation alone: `segtag` with the empty string as its only tag."""

from typing import ClassVar

import numpy as np

from shardtag.corpus.cells import Cells
from shardtag.corpus.sources import Block
from shardtag.corpus.tagged import read_words
from shardtag.tasks.segtag import SegTag


class Seg(SegTag):
    gold_formats = ("words", *SegTag.gold_formats)
    answer_columns: ClassVar[dict[str, int]] = {}
    tagged = False

    def read(self, block: Block, format: str) -> Cells:
        words = read_words(block.lines) if format == "words" else super().read(block, format).pick([0])
        return words.with_column(Cells.of_strings([""]), np.zeros(words.tokens, np.uint16))
