"""`word/tag` text: a sentence a line."""

import re

from shardtag.corpus.sources import Block

# The People's Daily opens each line with its id, and brackets names: [中央/n 电台/n]nt.
_LINE_ID = re.compile(r"\s*\d{8}-\d\d-\d{3}-\d{3}/m(?=\s|$)")
_BRACKET_END = re.compile(r"(.+/[^\]/]+)((?:\]/?[A-Za-z]*)+)")


def read_tagged(block: Block, index: int, separator: str, advice: str = "") -> tuple[list[str], list[str]]:
    """The words and tags of one line. The separator is the last that leaves both sides non-empty."""
    line = block.lines[index]
    if line_id := _LINE_ID.match(line):
        line = line[line_id.end() :]
    items = line.split()
    if "]" in line and separator == "/":
        _drop_brackets(items)
    words, tags = [], []
    for item in items:
        cut = item.rfind(separator, 1, -1)
        if cut < 0:
            raise block.fault(index, f"{item[:40]!r} is not of the form word{separator}tag{advice}")
        words.append(item[:cut])
        tags.append(item[cut + 1 :])
    return words, tags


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
