"""Recognising a file's format, and cutting it into blocks of whole records."""

import itertools
import re
from collections.abc import Callable, Iterable, Iterator

from shardtag.corpus.sources import Block, Source

SEPARATORS = {"tagged": "/", "tagged-underscore": "_", "tagged-hash": "#"}
MULTI_LINE = ("conllu",)
FORMATS = ("text", "words", *SEPARATORS, *MULTI_LINE)

_SAMPLE_LINES = 100
_CONLLU_TOKEN = re.compile(r"\d+([-.]\d+)?(\t[^\t]*){5}")


def open_records(source: Source, recognise: Callable[[list[str]], str]) -> tuple[str, Iterator[Block]]:
    """The source's format, and its blocks. `recognise` sees the first lines that are not blank."""
    blocks = source.blocks()
    head: list[Block] = []
    sample: list[str] = []
    format = source.format
    if format is None:
        for block in blocks:
            head.append(block)
            sample += itertools.islice(filter(str.strip, block.lines), _SAMPLE_LINES - len(sample))
            if len(sample) == _SAMPLE_LINES or (source.live and any(line[0] != "#" for line in sample)):
                break
        format = recognise(sample)
    blocks = itertools.chain(head, blocks)
    if format != "text":
        blocks = map(_without_marks, blocks)
    return format, _whole_sentences(blocks) if format in MULTI_LINE else blocks


def _without_marks(block: Block) -> Block:
    """Drop the byte order marks that joining files leaves at the start of a line."""
    if "\ufeff" not in "".join(block.lines):
        return block
    return block._replace(lines=[line.removeprefix("\ufeff") for line in block.lines])


def _whole_sentences(blocks: Iterable[Block]) -> Iterator[Block]:
    """Move each cut back to a blank line."""
    held: list[str] = []
    for source, first_line, lines in blocks:
        cut = next((i + 1 for i in reversed(range(len(lines))) if not lines[i].strip()), 0)
        if cut:
            yield Block(source, first_line - len(held), held + lines[:cut])
            held = []
        held += lines[cut:]
    if held:
        yield Block(source, first_line + len(lines) - len(held), held)


def looks_like_conllu(sample: list[str]) -> bool:
    rows = [line for line in sample if not line.startswith("#")]
    return bool(_CONLLU_TOKEN.match(rows[0]) if rows else sample and sample[0].startswith("# "))


def tagged_format(sample: list[str]) -> str | None:
    """The `word/tag` format whose separator splits most of the items, if one does."""
    items = " ".join(sample).split()
    counts = {name: sum(separator in item[1:-1] for item in items) for name, separator in SEPARATORS.items()}
    best = max(counts, key=counts.__getitem__)
    return best if 2 * counts[best] > len(items) else None
