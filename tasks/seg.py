"""Word segmentation alone: `segtag` with the empty string as its only tag."""

import re
from collections.abc import Iterator
from typing import ClassVar

import numpy as np

from shardtag.corpus.cells import Cells
from shardtag.corpus.errors import DataError
from shardtag.corpus.formats import columns_in, looks_like_conllu, tagged_format
from shardtag.corpus.sources import Block, Source
from shardtag.corpus.tagged import read_words
from shardtag.tasks.segtag import SegTag

_LABELLED_CHARACTER = re.compile(r"\s*\S\s.*\b[BMESI]([-_]\S+|\d)?\s*")


class Seg(SegTag):
    gold_formats = ("words", *SegTag.gold_formats)
    answer_columns: ClassVar[dict[str, int]] = {}
    tagged = False

    def open(self, source: Source, gold: bool) -> tuple[str, Iterator[Block]]:
        format, blocks = super().open(source, gold)
        if columns_in(format):
            cause = "this is a labelled character a line: use the task label, or if these are words, --format words"
            raise DataError(source.name, 1, cause)
        return format, blocks

    def recognise(self, sample: list[str], gold: bool) -> str:
        if 2 * sum(bool(_LABELLED_CHARACTER.fullmatch(line)) for line in sample) > len(sample):
            return "columns"
        return "conllu" if looks_like_conllu(sample) else tagged_format(sample) or "words"

    def read(self, block: Block, format: str) -> Cells:
        words = read_words(block.lines) if format == "words" else super().read(block, format).pick([0])
        return words.with_column(Cells.of_strings([""]), np.zeros(words.tokens, np.uint16))
