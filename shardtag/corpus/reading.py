"""Opening a file: finding its format, and cutting it into blocks of whole sentences."""

import itertools
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from shardtag.corpus.formats.base import SAMPLE_LINES, Format, sample_of
from shardtag.corpus.formats.registry import choose_format, named_format
from shardtag.corpus.schema import Schema
from shardtag.corpus.sources import LONGEST_RECORD, Block, Source
from shardtag.errors import DataError

_BLANK_LINE = re.compile(r"^\s*\n", re.MULTILINE)


def open_source(source: Source, schema: Schema) -> tuple[Format, Iterator[Block]]:
    """A file's format, and its blocks, each of which that format can read on its own."""
    named = named_format(source.format, schema) if source.format else None
    blocks = source.blocks()
    # A writer that waits for our answer to each line will never send the lines of a sample.
    line_by_line = not schema.gold and (not named.multiline if named else schema.raw)
    head = list(itertools.islice(blocks, 1)) if line_by_line and source.live else _head(blocks, source.live)
    format = (named or choose_format(source.name, sample_of(head), schema)).with_layout(head, schema)
    blocks = itertools.chain(head, blocks)
    if format.name != "text":
        blocks = map(_without_marks, blocks)
    if format.multiline:
        blocks = _whole_sentences(blocks, followed=source.place[0] < source.place[1])
    return format, blocks


def _head(blocks: Iterator[Block], live: bool) -> list[Block]:
    """The blocks that hold a sample, or from a pipe, the first line that is neither blank nor a comment."""
    head: list[Block] = []
    sample: list[str] = []
    for block in blocks:
        head.append(block)
        sample += sample_of([block])
        if len(sample) >= SAMPLE_LINES or (live and any(not line.startswith(("#", "-DOCSTART-")) for line in sample)):
            break
    return head


def _without_marks(block: Block) -> Block:
    """Drop the byte order marks that joining files leaves at the start of a line."""
    if "\ufeff" not in block.text:
        return block
    return replace(block, text=block.text.removeprefix("\ufeff").replace("\n\ufeff", "\n"))


def _whole_sentences(blocks: Iterable[Block], followed: bool) -> Iterator[Block]:
    """Move each cut back to a blank line. If another file follows, this one's last sentence gets one too."""
    held: list[str] = []
    first_line = 1  # of what is held
    for block in blocks:
        if cut := _last_boundary(block.text):
            text = "".join([*held, block.text[:cut]])
            yield replace(block, first_line=first_line, text=text)
            first_line += text.count("\n")
            held = []
        held.append(block.text[cut:])
        if sum(map(len, held)) > LONGEST_RECORD:
            cause = f"no blank line ends this sentence within the limit of {LONGEST_RECORD:,} characters"
            raise DataError(block.source, first_line, cause)
    if rest := "".join(held):
        yield replace(block, first_line=first_line, text=rest + "\n" if followed else rest)


def _last_boundary(text: str) -> int:
    """Where the last blank line ends, or 0. Most are empty, and those are much quicker to find."""
    if (empty := text.rfind("\n\n")) >= 0:
        return empty + 2
    return max((line.end() for line in _BLANK_LINE.finditer(text)), default=0)
