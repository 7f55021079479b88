"""`word/tag` text: a sentence a line."""

import re

import numpy as np

from shardtag.corpus.cells import Cells
from shardtag.corpus.items import BadItem, split_items
from shardtag.corpus.sources import Block

# The People's Daily opens each line with its id, and brackets names: [中央/n 电台/n]nt.
_LINE_ID = re.compile(r"\s*\d{8}-\d\d-\d{3}-\d{3}/m(?=\s|$)")
_BRACKET_END = re.compile(r"(.+/[^\]/]+)((?:\]/?[A-Za-z]*)+)")


def read_words(lines: list[str]) -> Cells:
    """The lines that are not blank, cut at whitespace."""
    words = Cells.of_text(lines, words=True)
    return words.where(words.sizes() > 0)


def read_tagged(block: Block, separator: str, advice: str = "") -> Cells:
    """The words and their tags."""
    lines = [_without_markup(line, separator) for line in block.lines]
    try:
        return split_items(read_words(lines), separator)
    except BadItem as error:
        ends = np.cumsum([len(line.split()) for line in lines])
        index = int(np.searchsorted(ends, error.args[0], "right"))
        item = lines[index].split()[error.args[0] - ends[index]]
        raise block.fault(index, f"{item[:40]!r} is not of the form word{separator}tag{advice}") from None


def _without_markup(line: str, separator: str) -> str:
    if line_id := _LINE_ID.match(line):
        line = line[line_id.end() :]
    if "]" not in line or separator != "/":
        return line
    _drop_brackets(items := line.split())
    return " ".join(items)


def _drop_brackets(items: list[str]) -> None:
    """Only brackets that pair up go: any other is part of its word or tag."""
    opened: list[int] = []
    for index, item in enumerate(items):
        word = item[: item.rfind("/", 1, -1)]
        opened += [index] * (len(word) - 1 - len(word[:-1].lstrip("[")))
        closing = _BRACKET_END.fullmatch(item) if opened else None
        if closing:
            items[index] = closing[1]
            for _ in range(min(closing[2].count("]"), len(opened))):
                start = opened.pop()
                items[start] = items[start][1:]
