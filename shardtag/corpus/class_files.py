"""Files of word classes. A line has a word and its class of each size, or is one of the `paths` of Brown clustering."""

import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from shardtag.corpus.sources import Block, Source
from shardtag.errors import ShardtagError, option

PATH_PREFIXES = (4, 6, 10, 20)  # the usual lengths, each of which is a class (Ratinov and Roth 2009)
MOST_COLUMNS = 12
MOST_TITLES = 3  # lines above the first word
NO_CLASS = "-"
_CLASSES = re.compile(r"([0-9]+|-)( ([0-9]+|-))*")
_PATH = re.compile(r"([01]+)[\t ]+(\S.*?)[\t ]+([0-9]+)")


class WordClasses(NamedTuple):
    """`classes` has each word's, between spaces and from coarse to fine. The commonest words come first."""

    columns: int
    classes: dict[str, str]


def class_lines(words: Iterable[str], columns: Sequence[Iterable[int]]) -> bytes:
    rows = zip(words, *(map(str, column) for column in columns), strict=True)
    return "".join("\t".join(row) + "\n" for row in rows).encode()


def read_classes(source: Source, most: int | None = None) -> WordClasses:
    """The classes of the commonest words. Of two lines for a word, the first holds."""
    lines = ((block, index) for block in source.blocks() for index, line in enumerate(block.lines) if line.strip())
    head = list(itertools.islice(lines, 100))
    if not head:
        raise ShardtagError(f"{source.name}: empty: there are no word classes")
    texts = [block.lines[index].strip() for block, index in head]
    are_paths = 2 * sum(bool(_PATH.fullmatch(text)) for text in texts) > len(texts)
    titles = next((number for number, text in enumerate(texts[: MOST_TITLES + 1]) if _has_number(text)), 0)
    body = itertools.chain(head[titles:], lines)
    entries = itertools.islice(_paths(body) if are_paths else _entries(body), most)
    classes: dict[str, str] = {}
    for word, each in entries:
        classes.setdefault(word, each)
    return WordClasses(len(next(iter(classes.values())).split()), classes)


def _has_number(line: str) -> bool:
    """No title or header has a field of numbers."""
    return any(field.replace(" ", "").isdecimal() for field in line.split("\t" if "\t" in line else " "))


def _split(line: str) -> tuple[str, str]:
    """With tabs, a word may hold spaces."""
    word, _, rest = line.strip().partition("\t" if "\t" in line.strip() else " ")
    return word.strip(), " ".join(rest.split())


def _entries(lines: Iterable[tuple[Block, int]]) -> Iterator[tuple[str, str]]:
    columns = 0
    for block, index in lines:
        word, classes = _split(block.lines[index])
        if not _CLASSES.fullmatch(classes):
            are_vectors = classes.count(".") > 1
            advice = f"; the command classes makes those from {option('vectors')}" if are_vectors else ""
            found = block.lines[index][:40]
            raise block.fault(index, f"expected a word, a tab and its classes as whole numbers, not {found!r}{advice}")
        count = classes.count(" ") + 1
        columns = columns or min(count, MOST_COLUMNS)
        if count != columns:
            raise block.fault(index, f"expected {columns} classes, found {count}")
        yield word, classes


def _paths(lines: Iterable[tuple[Block, int]]) -> Iterator[tuple[str, str]]:
    """Such a file is in the order of its paths."""
    found = []
    for block, index in lines:
        if not (match := _PATH.fullmatch(block.lines[index].strip())):
            raise block.fault(index, "expected a path such as 0110, a word and its count")
        found.append(match.groups())
    for path, word, _ in sorted(found, key=lambda fields: -int(fields[2])):
        yield " ".join(word.split()), " ".join(path[:length] for length in PATH_PREFIXES)
