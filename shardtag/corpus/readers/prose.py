"""Running text, in which a blank line ends a paragraph. The model decides what any other line break does."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from shardtag.corpus.batch import Batch, Offsets, Origin
from shardtag.corpus.detect.sample import Sample
from shardtag.corpus.io.sentence_blocks import PARAGRAPH_BREAK
from shardtag.corpus.io.sources import LONGEST_RECORD, Block, Source, column_after, count_lines
from shardtag.corpus.readers.base import Reader
from shardtag.corpus.schema import TEXT, Schema

WINDOW = 1 << 16  # characters of a paragraph that are taken at once
LOOK_AHEAD = 200  # and at the end of those, the ones that only give context
MOST_PUNCTUATION = 5_000_000  # marks in a line, each of which would be a token to parse
_WORDS = re.compile(r"[\w\s]+")
_VISIBLE = re.compile(r"\S")
_PARAGRAPH_END = re.compile(rf"(?:{PARAGRAPH_BREAK.pattern})\s*")


class ProseReader(Reader):
    """This reads the format `text` if a line is not a whole text. Each text of the Batch is a paragraph."""

    name = "text"
    description = "plain text"
    offers = (TEXT,)
    multiline = True
    independent_lines = False

    def open(self, sample: Sample, schema: Schema) -> tuple[Reader, Iterator[Block]]:
        """Return blocks that are yet to go through `whole_paragraphs`, which needs the model."""
        return self, map(_with_punctuation_checked, sample.blocks())

    def read(self, block: Block, schema: Schema) -> Iterator[Batch]:
        text = block.own_text
        ends = _paragraph_ends(text)
        paragraphs = [text[start:end] for start, end in zip([0, *ends], [*ends, len(text)], strict=True)]
        yield Batch([each for each in paragraphs if each.strip()], origin=Origin(block, self.name))

    def record_bounds(self, batches: Sequence[Batch], block: Block) -> Offsets:
        """A record is a paragraph, and its bounds count characters."""
        edges = np.cumsum([0, *(len(text) for batch in batches for text in batch.texts or ())])
        return np.column_stack([edges[:-1], edges[1:]])

    def record_at(self, block: Block, start: int, end: int) -> Block:
        before = block.text[:start]
        line, column = block.first_line + count_lines(before), column_after(before, block.first_column)
        return Block(block.source, line, block.text[start:end] + "\n", block.file_number, column, padded=True)


def _with_punctuation_checked(block: Block) -> Block:
    for index, line in enumerate(block.lines if len(block.text) > MOST_PUNCTUATION else ()):
        if (marks := len(_WORDS.sub("", line))) > MOST_PUNCTUATION:
            raise block.fault(index, f"the line has {marks:,} punctuation marks, and the limit is {MOST_PUNCTUATION:,}")
    return block


def _paragraph_ends(text: str) -> list[int]:
    """Return where the paragraphs end. Each has the whitespace after it, and the first has that before it too."""
    return [match.end() for match in _PARAGRAPH_END.finditer(text, len(text) - len(text.lstrip()))]


def whole_paragraphs(
    blocks: Iterable[Block], source: Source, sentence_starts: Callable[[str], list[int]]
) -> Iterator[Block]:
    """Cut the blocks again where a paragraph starts.

    A paragraph that is longer than the window is cut where a sentence starts, so the cuts follow from its text alone.
    """
    held = Block(source.name, 1, "", source.place[0])  # its text has no padding
    for block in blocks:
        # The next file must not run into this one's last word.
        text = held.text + (block.text if source.place[0] < source.place[1] else block.own_text)
        done = 0
        is_idle = block.text.isspace() and not source.live  # a long run of blank lines is not searched again and again
        for cut, within in () if is_idle else _cuts(text, source.live, sentence_starts):
            part = text[done:cut]
            yield replace(held, text=part + "\n", padded=True)
            column = column_after(part, held.first_column)
            held = replace(held, first_line=held.first_line + count_lines(part), first_column=column, continues=within)
            done = cut
        held = replace(held, text=text[done:])
        if len(held.text) > LONGEST_RECORD:
            raise held.fault(0, f"no sentence starts within the limit of {LONGEST_RECORD:,} characters")
    yield replace(held, text=held.text + "\n", padded=True)


def _cuts(text: str, live: bool, sentence_starts: Callable[[str], list[int]]) -> Iterator[tuple[int, bool]]:
    """Yield where the text may be cut, and whether that is within a paragraph.

    More whitespace may follow a blank line at the end, so that is a cut only if the writer may be waiting.
    """
    start = last = 0
    ends = _paragraph_ends(text)
    for end in [*ends, len(text)]:
        while _VISIBLE.search(text, start + WINDOW, end):
            starts = sentence_starts(text[start : start + WINDOW])[1:]
            if not (early := [at for at in starts if at < WINDOW - LOOK_AHEAD] or starts):
                break
            start = last = start + early[-1]
            yield start, True
        if end < len(text) or (live and end in ends[-1:]):
            start = end
    if start > last:
        yield start, False
