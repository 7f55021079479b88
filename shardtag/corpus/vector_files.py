"""Word vectors as word2vec, fastText and GloVe write them in text: a word and its numbers on each line."""

import logging
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shardtag.corpus.sources import UNDECODABLE, Block, Source
from shardtag.errors import ShardtagError, option

log = logging.getLogger(__name__)

_HEADER = re.compile(r"\s*([0-9]+)\s+([0-9]+)\s*")
_NUMBER = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?")
FEWEST_DIMENSIONS = 2
MOST_BROKEN = 0.05  # of a file's words; with more, it is in another encoding


class WordVectors(NamedTuple):
    words: list[str]
    vectors: NDArray[np.float32]


def read_vectors(source: Source) -> Iterator[WordVectors]:
    """The file in parts. word2vec cuts long words in the middle of a character: those, and blank ones, are left out."""
    dimensions = promised = found = kept = 0
    for block in replace(source, lenient=True).blocks():
        lines = {index: line for index, line in enumerate(block.lines) if line.strip()}
        if lines and not dimensions:
            first = min(lines)
            header = _HEADER.fullmatch(lines[first])
            dimensions = int(header[2]) if header else _count_numbers(lines[first])
            if dimensions < FEWEST_DIMENSIONS:
                raise block.fault(first, "expected a word and its numbers, with spaces between them")
            if header:
                promised = int(header[1])
                del lines[first]
        if lines:
            part = _parsed(block, lines, dimensions)
            found, kept = found + len(lines), kept + len(part.words)
            if found - kept > max(MOST_BROKEN * found, 5):
                cause = f"{found - kept:,} of its first {found:,} words cannot be decoded"
                raise ShardtagError(f"{source.name}: {cause}: name its encoding with {option('encoding')}")
            yield part
    if found < promised:
        log.warning(f"{source.name} is cut short: it has {found:,} of the {promised:,} words of its header")


def _count_numbers(line: str) -> int:
    fields = line.replace("\t", " ").rstrip(" ").split(" ")[:0:-1]
    return next((count for count, field in enumerate(fields) if not _NUMBER.fullmatch(field)), len(fields))


def _parsed(block: Block, lines: dict[int, str], dimensions: int) -> WordVectors:
    try:
        words, numbers = zip(*(_word_and_numbers(line, dimensions) for line in lines.values()), strict=True)
        vectors = np.loadtxt(numbers, np.float32, comments=None, ndmin=2)
        if vectors.shape != (len(words), dimensions) or not np.isfinite(vectors).all():
            raise ValueError
    except ValueError:
        for index, line in lines.items() if len(lines) > 1 else ():
            _parsed(block, {index: line}, dimensions)
        index, line = min(lines.items())
        advice = "; if the file is binary, use its text form" if UNDECODABLE in line or "\0" in line else ""
        raise block.fault(index, f"expected a word and {dimensions} finite numbers{advice}") from None
    kept = [bool(word) and UNDECODABLE not in word for word in words]
    return WordVectors([word for word, keep in zip(words, kept, strict=True) if keep], vectors[kept])


def _word_and_numbers(line: str, dimensions: int) -> tuple[str, str]:
    """The numbers are counted from the end, since a word may hold any whitespace."""
    line = line.replace("\t", " ").rstrip(" ")
    own_spaces = line.count(" ") - dimensions
    *parts, numbers = line.split(" ", own_spaces + 1)
    if own_spaces < 0 or (own_spaces and _NUMBER.fullmatch(parts[-1]) and "." in parts[-1]):
        raise ValueError
    return " ".join(" ".join(parts).split()), numbers
