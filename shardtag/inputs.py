"""What a caller may hand over as data: paths, or sentences in memory."""

import itertools
import os
from collections import deque
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from shardtag.corpus.records import Record, held_source
from shardtag.corpus.sources import Source, find_sources, source_at
from shardtag.errors import DataError, ShardtagError
from shardtag.storage.files import Files

Path = str | os.PathLike[str]
Data = Path | Iterable[Any]


def sources_of(data: Data | None, name: str, files: Files, encoding: str | None, format: str | None) -> list[Source]:
    if data is None:
        return []
    if isinstance(data, Mapping) or not isinstance(data, Iterable | os.PathLike):
        raise ShardtagError(f"expected paths or a list of {name}, found {data!r:.40}")
    items = iter([data] if isinstance(data, str | os.PathLike) else data)
    head = list(itertools.islice(items, 1))
    if head and isinstance(head[0], str | os.PathLike):
        return find_sources(files, map(os.fspath, [*head, *items]), encoding, format)
    return [held_source(name, list(map(record_of, [*head, *items])))]


def record_of(sentence: Any) -> Record:
    if not isinstance(sentence, Mapping):
        sentence = {"text" if isinstance(sentence, str) else "tokens": sentence}
    return {name: _plain(value) for name, value in sentence.items()}


def _plain(value: Any) -> Any:
    """As JSON would give it. A record may be read twice, and `zip(words, tags)` would be empty the second time."""
    if isinstance(value, str):
        return str(value)
    if isinstance(value, bytes | Mapping) or not isinstance(value, Iterable):
        return value
    return [list(item) if hasattr(item, "__next__") else item for item in value]


def read_text(files: Files, path: Path | None, encoding: str | None) -> str | None:
    """A template, a dictionary or a word list."""
    if path is None:
        return None
    return "".join(block.text for block in as_utf8_if_it_is(source_at(files, os.fspath(path), encoding)).blocks())


def as_utf8_if_it_is(source: Source) -> Source:
    """For a file beside the data: --encoding is the data's, and may or may not be this one's too."""
    if source.encoding is None:
        return source
    source = source.rereadable()
    try:
        deque((plain := replace(source, encoding=None)).blocks(), 0)
    except DataError:
        return source
    return plain
