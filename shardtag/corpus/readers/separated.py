"""Segmented text with a bar or a slash between its words, as Thai corpora have it: `แมว|กิน|ปลา| |ทุก|วัน`."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

from shardtag.corpus.batch import WORD, Batch
from shardtag.corpus.detect.sample import Sample
from shardtag.corpus.io.sources import Block
from shardtag.corpus.readers.base import Fit
from shardtag.corpus.readers.text import WordsReader
from shardtag.corpus.schema import Schema
from shardtag.corpus.shapes import mostly

WORD_SEPARATORS = {"|": "words-bar", "/": "words-slash"}  # and their formats
FEWEST_ROWS = 10  # by which a table is told from sentences of equal length
# BEST's tags around names, abbreviations and verse. It leaves verse unsegmented, so that goes with its tags.
_MARKUP = re.compile(r"<POEM>[^|\n]*(</POEM>|$)|^[^|\n]*</POEM>|</?(NER?|AB|POEM)>", re.MULTILINE)
_LATIN = re.compile(r"[A-Za-z]")  # as tags have, and few words of a script without spaces


@dataclass(frozen=True)
class SeparatedWordsReader(WordsReader):
    """A space ends a word too. Each separator is a format of its own."""

    description = "words between separators, without tags"
    advice = "use the task seg"

    separator: str = "|"

    @property
    def name(self) -> str:  # type: ignore[override]
        return WORD_SEPARATORS[self.separator]

    def fit(self, sample: Sample, schema: Schema) -> Fit:
        if not (schema.gold and self._separates_words(sample.head)):
            return Fit.NO
        # Any other task may be reading a table.
        is_ragged = len({line.count(self.separator) for line in sample.head}) > 2
        return Fit.SURE if schema.predicts(WORD) or is_ragged else Fit.NO

    def read(self, block: Block, schema: Schema) -> Iterator[Batch]:
        return super().read(replace(block, text=_MARKUP.sub("", block.text).replace(self.separator, " ")), schema)

    def _separates_words(self, lines: list[str]) -> bool:
        """Say whether it is commoner than spaces, and stands neither before tags nor between a table's cells."""
        lines = [_MARKUP.sub("", line) for line in lines]
        counts = [line.count(self.separator) for line in lines]
        items = " ".join(lines).split()
        parts = " ".join(items).replace(self.separator, " ").split()
        if not mostly(counts) or 2 * sum(counts) <= len(parts) - len(lines):
            return False
        is_table = len(set(counts)) == 1 and len(set(lines)) >= FEWEST_ROWS
        widths = Counter(item[1:-1].count(self.separator) for item in items)
        width, alike = widths.most_common(1)[0]
        are_tagged = width > 0 and 10 * alike >= 9 * len(items) and (width == 1 or len(items) > 2 * len(lines))
        has_tags = 3 * sum(bool(_LATIN.search(part)) for part in parts) > len(parts)
        return not (is_table or are_tagged or has_tags)
