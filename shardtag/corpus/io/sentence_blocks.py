"""Cutting a file into blocks of whole sentences, where a sentence has several lines."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from shardtag.corpus.io.sources import LONGEST_RECORD, Block, Source
from shardtag.errors import DataError
from shardtag.text.counting import count_ascii

PARAGRAPH_BREAK = re.compile(r"\n[^\S\r\n]*[\r\n]|\r(?!\r?\n)[^\S\r\n]*[\r\n]|\u2029")
_BLANK_LINE = re.compile(r"^\s*\n", re.MULTILINE)


def without_marks(block: Block) -> Block:
    """Drop the byte order marks that joining files leaves at the start of a line."""
    if "\ufeff" not in block.text:
        return block
    return replace(block, text=block.text.removeprefix("\ufeff").replace("\n\ufeff", "\n"))


def _after_last_blank_line(text: str) -> int:
    # Most are empty, and those are much quicker to find.
    if (empty := text.rfind("\n\n")) >= 0:
        return empty + 2
    return max((line.end() for line in _BLANK_LINE.finditer(text)), default=0)


def whole_sentences(
    blocks: Iterable[Block], source: Source, last_boundary: Callable[[str], int] = _after_last_blank_line
) -> Iterator[Block]:
    """Move each cut back to the last offset in its block at which a sentence ends, which is 0 if none does.

    If another file follows, this one's last sentence gets a blank line.
    """
    held: list[str] = []
    first_line = 1  # of what is held
    for block in blocks:
        if cut := last_boundary(block.text):
            text = "".join([*held, block.text[:cut]])
            yield replace(block, first_line=first_line, text=text)
            first_line += count_ascii(text, "\n")
            held = []
        held.append(block.text[cut:])
        if sum(map(len, held)) > LONGEST_RECORD:
            cause = f"no blank line ends this sentence within the limit of {LONGEST_RECORD:,} characters"
            raise DataError(block.source, first_line, cause)
    if rest := "".join(held):
        is_followed = source.place[0] < source.place[1]
        yield replace(block, first_line=first_line, text=rest + "\n" if is_followed else rest)
