"""Recovering the text of a CoNLL-U file: its tokens, the spaces between them, and its paragraphs."""

import itertools
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from shardtag.corpus.batch import Offsets
from shardtag.corpus.io.sources import LONGEST_RECORD, Block
from shardtag.corpus.readers.base import line_groups
from shardtag.corpus.spacing import PARAGRAPH_END, detokenized_spaces
from shardtag.text.cells import Cells

_NEW_PARAGRAPH = re.compile(r"^# *new(par|doc)\b", re.MULTILINE)
_OPENS_PARAGRAPH = re.compile(r"\s*(#.*\n)*?# *new(par|doc)\b")
_TEXT = re.compile(r"# *text *=(.*)")


def with_paragraph_ends(blocks: Iterable[Block], whole: bool) -> Iterator[Block]:
    """End each block with a comment if a new paragraph follows it.

    To be scored, a paragraph must be `whole`, or the end of a block would give away that of a sentence.
    """
    held: list[Block] = []
    size = 0
    for block in blocks:
        if held and not block.text.isspace() and (not whole or size > LONGEST_RECORD // 2):
            yield _joined(held, "# newpar\n" if _OPENS_PARAGRAPH.match(block.text) else "")
            held, size = [], 0
        elif whole and (cut := _last_paragraph(block.text)):
            yield _joined([*held, replace(block, text=block.text[:cut])], "# newpar\n")
            held, size = [], 0
            block = replace(block, first_line=block.first_line + block.text.count("\n", 0, cut), text=block.text[cut:])
        held.append(block)
        size += len(block.text)
    if held:
        yield _joined(held, "")


def _joined(blocks: list[Block], comment: str) -> Block:
    return replace(blocks[0], text="".join(block.text for block in blocks) + comment)


def _last_paragraph(text: str) -> int:
    """Return the offset of the last sentence that starts a paragraph, or 0."""
    mark = max((match.start() for match in _NEW_PARAGRAPH.finditer(text)), default=0)
    return blank + 2 if (blank := text.rfind("\n\n", 0, mark)) >= 0 else 0


def sentence_texts(block: Block) -> list[str]:
    sentences = (zip(tokens, [*spaces[:-1], ""], strict=True) for tokens, spaces in tokens_and_spaces(block))
    return ["".join(token + space for token, space in sentence) for sentence in sentences]


def word_offsets(block: Block, words: Cells) -> tuple[Offsets, Offsets]:
    """Return where each of a block's words starts and ends in its sentence's text. Most share those of their token."""
    bounds: list[tuple[int, int]] = []
    for forms, (tokens, spaces) in zip(words.column(0), tokens_and_spaces(block), strict=True):
        start = 0
        firsts = [number for number, token in enumerate(tokens) if token]
        for first, end in itertools.pairwise([0, *firsts[1:], len(tokens)]):
            token, parts = tokens[first], forms[first:end]
            edges = itertools.accumulate(map(len, parts), initial=start)
            are_slices = "".join(parts) == token
            bounds += itertools.pairwise(edges) if are_slices else [(start, start + len(token))] * len(parts)
            start += len(token) + len(spaces[end - 1])
    starts, ends = np.array(bounds, np.int64).reshape(-1, 2).T
    return starts, ends


def tokens_and_spaces(block: Block) -> Iterator[tuple[list[str], list[str]]]:
    """Yield each sentence's cells in the layers TOKEN and SPACE."""
    records = [[block.lines[index] for index in record] for record in line_groups(block)]
    for lines, following in itertools.pairwise([*records, []]):
        forms, spaces, sizes = _tokens(lines)
        if not forms:
            continue
        text = next((match[1] for match in map(_TEXT.match, lines) if match), None)
        if text is None and all(spaces):
            spaces = detokenized_spaces(forms)
        elif text is not None and (aligned := _spaces_in(text, forms)) is not None:
            spaces = [*aligned, spaces[-1]]
        if any(map(_NEW_PARAGRAPH.match, following)):
            spaces[-1] = PARAGRAPH_END
        tokens = [cell for form, size in zip(forms, sizes, strict=True) for cell in (form, *[""] * (size - 1))]
        yield tokens, [cell for space, size in zip(spaces, sizes, strict=True) for cell in (*[""] * (size - 1), space)]


def _tokens(lines: list[str]) -> tuple[list[str], list[str], list[int]]:
    """Return each token's form, the space after it, and how many words it has."""
    forms: list[str] = []
    spaces: list[str] = []
    sizes: list[int] = []
    covered = 0  # the last word of the latest multiword token
    for row in (line.split("\t") for line in lines if not line.startswith("#")):
        first, dash, last = row[0].partition("-")
        if "." in first:
            continue
        if not dash and int(first) <= covered:
            sizes[-1] += 1
            continue
        if sizes and not sizes[-1]:  # a range without its words
            del forms[-1], spaces[-1], sizes[-1]
        covered = int(last) if dash and row[1].strip() else 0
        forms.append(" ".join(row[1].split()))
        spaces.append("" if "SpaceAfter=No" in row[-1].split("|") else " ")
        sizes.append(0 if dash else 1)
    count = len(sizes) - (sizes[-1:] == [0])
    return forms[:count], spaces[:count], sizes[:count]


def _spaces_in(text: str, forms: list[str]) -> list[str] | None:
    """Return the spaces between the forms, if the text has just those."""
    text = " ".join(text.split())
    spaces = []
    at = 0
    for form in forms:
        if not text.startswith(form, at):
            return None
        at += len(form)
        spaces.append(" " * text.startswith(" ", at))
        at += len(spaces[-1])
    return spaces[:-1] if at == len(text) else None
