"""The documents of a file with a token a line, each of which starts at `-DOCSTART-` or `# newdoc`.

A very long one is read in parts, counted in lines from its mark. So no part depends on where a block ends.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from shardtag.corpus.batch import Batch, Offsets
from shardtag.corpus.io.sources import Block
from shardtag.corpus.readers.base import Reader
from shardtag.text.counting import count_ascii

PART_LINES = 20_000
_HINTS = ("-DOCSTART-", "newdoc", "#FORMAT=")
_HINT = re.compile("|".join(_HINTS))


def marked_documents(batch: Batch) -> Offsets | None:
    """Return the number of each sentence's document, or None without marks. One before the first mark has -1."""
    if not batch.origin or not (marks := batch.origin.block.document_lines):
        return None
    return documents_at(batch.origin.block.first_line + batch.origin.last_lines(), marks)


def documents_at(lines: Offsets, marks: Sequence[int]) -> Offsets:
    """Return the number of the document at each of some lines, given those of the marks. There must be a mark."""
    numbers = np.searchsorted(marks, lines, "right") - 1
    parts = (lines - np.array(marks)[numbers]) // PART_LINES
    opens = (np.diff(numbers, prepend=-1) != 0) | (np.diff(parts, prepend=0) != 0)
    return np.where(numbers < 0, -1, np.cumsum(opens))


def whole_documents(blocks: Iterable[Block], reader: Reader) -> Iterator[Block]:
    """Cut blocks of whole sentences again, so that none ends within a document, or a part of a long one.

    Each gets its `document_lines`, so a mark still counts if the record that has it is skipped as bad.
    """
    held = None
    for block in blocks:
        marks = list(mark_lines(block, reader))
        if held is not None:
            marks = [*held.document_lines, *marks]
            block = replace(held, text=held.text + block.text, padded=block.padded)
        if not marks:
            yield block
            continue
        cut = _last_part(block, marks[-1] - block.first_line, reader)
        if cut:
            yield replace(block.part(0, cut), padded=False, document_lines=marks)
        held = replace(block.part(cut, len(block)), document_lines=marks[-1:])
    if held is not None:
        yield held


def mark_lines(block: Block, reader: Reader) -> Iterator[int]:
    """Yield the number of each line that starts a document."""
    # Most blocks have no hint, and to count is much quicker than to search.
    if not (reader.has_document_marks and any(count_ascii(block.text, hint[:4]) for hint in _HINTS)):
        return
    index = offset = 0
    for hint in _HINT.finditer(block.text):
        index += block.text.count("\n", offset, hint.start())
        offset = hint.start()
        if reader.starts_document(block.lines[index]):
            yield block.first_line + index


def _last_part(block: Block, mark: int, reader: Reader) -> int:
    """Return the index of the line at which the last part of a document starts. Its `mark` may be before the block."""
    start = mark + (len(block) - 1 - mark) // PART_LINES * PART_LINES
    if start > max(mark, 0):
        return next((record.start for record in reader.records(block) if record.stop > start), start)
    # In CoNLL-U, other comments of the same sentence may come before the mark.
    while start > 0 and not reader.independent_lines and block.lines[start - 1].strip():
        start -= 1
    return max(start, 0)
