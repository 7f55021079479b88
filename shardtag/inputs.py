"""What a caller may hand over as data: paths, or sentences in memory."""

import itertools
import logging
import math
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np

from shardtag.corpus.class_files import WordClasses, read_classes
from shardtag.corpus.formats.partial import Partial
from shardtag.corpus.label_names import label_names
from shardtag.corpus.layout import USUAL, Layout
from shardtag.corpus.records import Record, held_source
from shardtag.corpus.sources import Source, find_sources, source_at
from shardtag.corpus.word_lists import plain_list
from shardtag.errors import DataError, ShardtagError, option
from shardtag.storage.files import Files
from shardtag.tasks.classes import MOST_WORDS
from shardtag.tasks.segtag.dictionary import dictionary_text

log = logging.getLogger(__name__)

Path = str | os.PathLike[str]
Data = Path | Iterable[Any]
Column = str | int
Labels = Path | Iterable[str]
WordList = Path | Iterable[str] | Iterable[os.PathLike[str]] | Mapping[str, str | None]


@dataclass(frozen=True)
class NamedFile:
    """A path or a URI in a list, where a string would be a word. A `pathlib` path would spoil a URI."""

    name: str

    def __fspath__(self) -> str:
        return self.name


def sources_of(
    data: Data | None, name: str, files: Files, encoding: str | None, format: str | None, layout: Layout = USUAL
) -> list[Source]:
    if data is None:
        return []
    refuse_frame(data, "give a list of sentences, or save it with `to_csv` or `to_parquet` and give the path")
    if isinstance(data, Mapping) or not isinstance(data, Iterable | os.PathLike):
        raise ShardtagError(f"expected paths or a list of {name}, found {data!r:.40}")
    items = iter([data] if isinstance(data, str | os.PathLike) else data)
    head = list(itertools.islice(items, 1))
    if head and isinstance(head[0], str | os.PathLike):
        return find_sources(files, map(os.fspath, [*head, *items]), encoding, format, layout=layout)
    return [held_source(name, list(map(record_of, [*head, *items])), layout)]


def partial_sources(data: Data | None, files: Files, encoding: str | None) -> list[Source]:
    is_empty = isinstance(data, list | tuple) and not data
    sources = sources_of(None if is_empty else data, "partial sentences", files, encoding, None)
    return [replace(source, format=Partial.name) for source in sources]


def refuse_frame(data: object, advice: str) -> None:
    """Iterating over a DataFrame gives the names of its columns."""
    if hasattr(type(data), "columns") and hasattr(type(data), "shape"):
        raise FrameError(f"this is a DataFrame: {advice}")


class FrameError(ShardtagError, TypeError):
    """A whole table, where sentences are wanted."""


def whole_number(name: str, value: Any, least: int = 1) -> int:
    """A count as a plain int, which numpy's are not."""
    if not isinstance(value, int | float | np.integer | np.floating) or value < least or value % 1 != 0:
        bound = "above 0" if least == 1 else f"that is at least {least}"
        raise ShardtagError(f"{option(name)} must be a whole number {bound}, not {value!r}")
    return int(value)


def is_missing(value: object) -> bool:
    """Whether this is None, NaN, or pandas' NA."""
    return (
        value is None
        or (isinstance(value, float | np.floating) and math.isnan(value))
        or type(value).__name__ == "NAType"
    )


def layout_of(
    word_column: Column | None, label_column: Column | None, labels: Labels | None, files: Files, encoding: str | None
) -> Layout:
    """What the user has said of the columns and of numbered labels."""
    if isinstance(labels, str | os.PathLike):
        names = label_names(read_text(files, labels, encoding) or "", os.fspath(labels))
    else:
        names = [] if labels is None else list(map(str, labels))
    word, label = (None if column is None else str(column).strip() for column in (word_column, label_column))
    return Layout(word, label, names)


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
    if type(value) is list and {*map(type, value)} <= {dict, list, tuple, str}:
        return value
    return [list(item) if hasattr(item, "__next__") else item for item in value]


def word_lists(words: WordList | None, files: Files, encoding: str | None) -> list[str]:
    """The text of a file, of each of several path objects, or of the file that would hold some words and tags."""
    if words is None:
        return []
    if isinstance(words, str) and words.isalnum() and not os.path.exists(words):
        raise ShardtagError(f"cannot read {words}: a string names a file, and words come in a list")
    if isinstance(words, str | os.PathLike):
        words = [NamedFile(os.fspath(words))]
    entries: Mapping[Any, str | None] = words if isinstance(words, Mapping) else dict.fromkeys(words)
    if entries and all(isinstance(entry, os.PathLike) for entry in entries):
        return [read_word_list(files, path, encoding) for path in entries]
    text = dictionary_text(entries)
    if entries and all(map(os.path.isfile, entries)):
        log.warning("%s is taken for a word: give a list of files as pathlib paths", next(iter(entries)))
    return [text]


def read_word_list(files: Files, path: Path, encoding: str | None) -> str:
    return plain_list(read_text(files, path, encoding, "dict_encoding") or "", os.fspath(path))


def word_classes(paths: Path | Iterable[Path] | None, files: Files) -> list[WordClasses]:
    is_list = isinstance(paths, Iterable) and not isinstance(paths, str | Mapping)
    listed: list[Any] = [] if paths is None else list(cast(Iterable[Any], paths)) if is_list else [paths]
    if not all(isinstance(path, str | os.PathLike) for path in listed):
        raise ShardtagError(f"{option('classes')} is a path or a list of paths, not {paths!r:.40}")
    return [read_classes(source_at(files, os.fspath(path)), MOST_WORDS) for path in listed]


def read_text(files: Files, path: Path | None, encoding: str | None, own_option: str = "encoding") -> str | None:
    """A template or a word list, which may be UTF-8 if it cannot be in the `encoding` of the data."""
    if path is None:
        return None
    source = replace(source_at(files, os.fspath(path), encoding), encoding_option=own_option)
    if encoding is None:
        return _text_of(source)
    source = source.rereadable()
    try:
        as_utf8 = _text_of(replace(source, encoding=None))
    except DataError:
        return _text_of(source)
    try:
        as_named = _text_of(source)
    except DataError:
        return as_utf8
    if as_named != as_utf8:
        log.warning("%s is read as %s, though it could be UTF-8 too", source.name, encoding)
    return as_named


def _text_of(source: Source) -> str:
    return "".join(block.text for block in source.blocks())
