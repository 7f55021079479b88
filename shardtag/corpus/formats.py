"""Recognising a file's format, and cutting it into blocks of whole records."""

import itertools
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from shardtag.corpus.columns import column_count
from shardtag.corpus.sources import LONGEST_RECORD, Block, Source
from shardtag.errors import DataError

SEPARATORS = {"tagged": "/", "tagged-underscore": "_", "tagged-hash": "#"}
MULTI_LINE = ("conllu", "columns", "crfsuite")
FORMATS = ("text", "words", *SEPARATORS, *MULTI_LINE, "jsonl")

_SAMPLE_LINES = 100
_BLANK_LINE = re.compile(r"^\s*\n", re.MULTILINE)
_TAGGED_ITEM = re.compile(r"[^/]+[/_#][A-Za-z]{1,5}")
_CONLLU_TOKEN = re.compile(r"(1|1-\d+|0\.1)(\t[^\t]*){5}|\d+([-.]\d+)?(\t[^\t]*){9}$")


def open_records(source: Source, recognise: Callable[[list[str]], str]) -> tuple[str, Iterator[Block]]:
    """The source's format, and its blocks. `recognise` sees the first lines that are not blank.

    A column file's format is "columns:N", so that each of its blocks can be checked on its own.
    """
    blocks = source.blocks()
    head: list[Block] = []
    sample: list[str] = []
    format = source.format
    if format in (None, "columns"):
        for block in blocks:
            head.append(block)
            sample += itertools.islice(filter(str.strip, block.lines), _SAMPLE_LINES - len(sample))
            if len(sample) == _SAMPLE_LINES or (
                source.live and any(not line.startswith(("#", "-DOCSTART-")) for line in sample)
            ):
                break
        format = format or recognise(sample)
    assert format is not None
    blocks = itertools.chain(head, blocks)
    if format != "text":
        blocks = map(_without_marks, blocks)
    if format in MULTI_LINE:
        blocks = _whole_sentences(blocks, followed=source.place[0] < source.place[1])
    return f"columns:{column_count(sample)}" if format == "columns" else format, blocks


def columns_in(format: str) -> int:
    """The width of a column file, or 0 for another format."""
    return int(format.partition(":")[2] or 0)


def _without_marks(block: Block) -> Block:
    """Drop the byte order marks that joining files leaves at the start of a line."""
    if "\ufeff" not in block.text:
        return block
    return replace(block, text=block.text.removeprefix("\ufeff").replace("\n\ufeff", "\n"))


def _whole_sentences(blocks: Iterable[Block], followed: bool) -> Iterator[Block]:
    """Move each cut back to a blank line. If another file follows, this one's last sentence gets one too."""
    held: list[str] = []
    for block in blocks:
        text = block.text
        if cut := text.rfind("\n\n") + 1 or max((line.end() for line in _BLANK_LINE.finditer(text)), default=0):
            cut += text.startswith("\n", cut)
            before = "".join(held)
            yield replace(block, first_line=block.first_line - before.count("\n"), text=before + text[:cut])
            held = []
        held.append(text[cut:])
        if sum(map(len, held)) > LONGEST_RECORD:
            first_line = block.first_line + len(block) - sum(piece.count("\n") for piece in held)
            cause = f"no blank line ends this sentence within the limit of {LONGEST_RECORD:,} characters"
            raise DataError(block.source, first_line, cause)
    if rest := "".join(held):
        first_line = block.first_line + len(block.lines) - rest.count("\n")
        yield replace(block, first_line=first_line, text=rest + "\n" * followed)


def looks_like_conllu(sample: list[str]) -> bool:
    """Even a damaged file does, so that it gets the message that fits."""
    rows = [line for line in sample if not line.startswith("#")]
    if not rows:
        return bool(sample and re.match(r"# *\w+( \w+)? *=|# new(doc|par)", sample[0]))
    return bool(_CONLLU_TOKEN.match(rows[0])) and (rows[0].count("\t") == 9 or rows[0] != sample[0] or "\t_" in rows[0])


def tagged_format(sample: list[str]) -> str | None:
    """The `word/tag` format whose separator splits most of the items, if one does."""
    items = " ".join(sample).split()
    counts = {name: sum(separator in item[1:-1] for item in items) for name, separator in SEPARATORS.items()}
    best = max(counts, key=counts.__getitem__)
    return best if 2 * counts[best] > len(items) else None


def looks_annotated(sample: list[str]) -> bool:
    """Whether text to predict is CoNLL-U, JSON Lines or `word/tag`. Links hold slashes too, but no short tags."""
    if sample and sample[0].startswith(('{"tokens"', '{"text"')):
        return True
    items = " ".join(sample).split()
    return looks_like_conllu(sample) or 2 * sum(bool(_TAGGED_ITEM.fullmatch(item)) for item in items) > len(items) > 2
