"""What a caller may hand over as data: paths, or sentences in memory."""

import itertools
import math
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np

from shardtag.components.classes import MOST_WORDS
from shardtag.corpus.io.layout import USUAL, Layout
from shardtag.corpus.io.sources import Source, find_sources, source_at
from shardtag.corpus.labels.names import label_names
from shardtag.corpus.readers.entity_tags import parse_entity_tags
from shardtag.corpus.readers.partial import PartialReader
from shardtag.corpus.records.fields import Record
from shardtag.corpus.records.sources import memory_source
from shardtag.corpus.resources.class_files import WordClasses, read_classes
from shardtag.corpus.resources.word_lists import WordList
from shardtag.errors import ShardtagError, option
from shardtag.storage.files import Files

Path = str | os.PathLike[str]
Data = Path | Iterable[Any]
ColumnName = str | int
LabelNames = Path | Iterable[str]
TagMapping = str | Mapping[str, str]
Words = Path | Iterable[str] | Iterable[os.PathLike[str]] | Mapping[str, str | None]

# A string that names a file and is no word: by the ending of a list's file, or by the start of a path.
_FILE_ENDING = re.compile(r".\.(txt|[ct]sv|dict?|utf8|lst|list|vocab|jsonl?|xlsx?)(\.(gz|bz2|xz|zst))?$", re.IGNORECASE)
_PATH_START = re.compile(r"(/[\w.-]+/|\.\.?/|~/|[A-Za-z]:\\|(s3a?|hdfs|file):///?)\w")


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
    return [memory_source(name, list(map(record_of, [*head, *items])), layout)]


def as_exports(
    sources: list[Source],
    text_field: str | None,
    span_field: str | None,
    offsets: str | None,
    entity_tags: TagMapping | None = None,
) -> list[Source]:
    """Return the sources with what the user has said of their texts and spans."""
    said: dict[str, Any] = {"text_field": text_field, "span_field": span_field, "offsets": offsets}
    types = parse_entity_tags(entity_tags)
    return [replace(source, entity_tags=types, **said) for source in sources]


def partial_sources(data: Data | None, files: Files, encoding: str | None) -> list[Source]:
    is_empty = isinstance(data, list | tuple) and not data
    sources = sources_of(None if is_empty else data, "partial sentences", files, encoding, None)
    return [replace(source, format=PartialReader.name) for source in sources]


def refuse_frame(data: object, advice: str) -> None:
    """Refuse a DataFrame, since iterating over one gives the names of its columns."""
    if hasattr(type(data), "columns") and hasattr(type(data), "shape"):
        raise FrameError(f"this is a DataFrame: {advice}")


class FrameError(ShardtagError, TypeError):
    """A whole table, where sentences are wanted."""


def whole_number(name: str, value: Any, least: int = 1) -> int:
    """Check a count and return it as a plain int, which numpy's are not."""
    if not isinstance(value, int | float | np.integer | np.floating) or value < least or value % 1 != 0:
        bound = "above 0" if least == 1 else f"that is at least {least}"
        raise ShardtagError(f"{option(name)} must be a whole number {bound}, not {value!r}")
    return int(value)


def is_missing(value: object) -> bool:
    """Tell whether this is None, NaN, or pandas' NA."""
    return (
        value is None
        or (isinstance(value, float | np.floating) and math.isnan(value))
        or type(value).__name__ == "NAType"
    )


def layout_of(
    word_column: ColumnName | None, label_column: ColumnName | None, labels: LabelNames | None, files: Files
) -> Layout:
    """Return what the user has said of the columns and of numbered labels."""
    if isinstance(labels, str | os.PathLike):
        names = label_names(read_text(files, labels), os.fspath(labels))
    else:
        names = [] if labels is None else list(map(str, labels))
    word, label = (None if column is None else str(column).strip() for column in (word_column, label_column))
    return Layout(word, label, names)


def record_of(sentence: Any) -> Record:
    if not isinstance(sentence, Mapping):
        sentence = {"text" if isinstance(sentence, str) else "tokens": sentence}
    return {name: _plain(value) for name, value in sentence.items()}


def _plain(value: Any) -> Any:
    """Convert a value to what JSON would give. A record may be read twice, and a `zip` would then be empty."""
    if isinstance(value, str):
        return str(value)
    if isinstance(value, bytes | Mapping) or not isinstance(value, Iterable):
        return value
    if type(value) is list and {*map(type, value)} <= {dict, list, tuple, str}:
        return value
    return [list(item) if hasattr(item, "__next__") else item for item in value]


def word_lists(words: Words | None, files: Files, encoding: str | None) -> list[WordList]:
    """Return the list in a file, those in several files, or that of some words in memory."""
    if words is None:
        return []
    if isinstance(words, str) and words.isalnum() and not os.path.exists(words):
        raise ShardtagError(f"cannot read {words}: a string names a file, and words come in a list")
    if isinstance(words, str | os.PathLike):
        return [read_word_list(files, words, encoding)]
    refuse_frame(words, "give a column of words, or a dict of words and tags")
    if isinstance(words, Mapping):
        return [_held_list(words.items())]
    items: list[Any] = list(words)
    paths = list(filter(_is_path, items))
    if items and len(paths) == len(items):
        return [read_word_list(files, path, encoding) for path in items]
    if items and all(isinstance(item, str) and os.path.isfile(item) for item in items):
        advice = "give a pathlib.Path for the file, or a dict of words and tags for the word"
        raise ShardtagError(f"{items[0]!r:.80} may be a word or a file: {advice}")
    if paths:
        advice = "give files and words separately, or if it is a word, give a dict of words and tags"
        raise ShardtagError(f"{os.fspath(paths[0])!r:.80} is a path among words: {advice}")
    return [_held_list((word, None) for word in items)]


def _is_path(item: object) -> bool:
    if not isinstance(item, str):
        return isinstance(item, os.PathLike)
    folder = item.rpartition("/")[0].strip("./")
    return bool(_FILE_ENDING.search(item) or _PATH_START.match(item) or (folder and os.path.isdir(folder)))


def _held_list(entries: Iterable[tuple[object, object]]) -> WordList:
    tags: dict[str, str | None] = {}
    for word, tag in entries:
        if not isinstance(word, str) or not isinstance(tag, str | None):
            found = word if tag is None else {word: tag}
            raise ShardtagError(f"a dictionary is some words, or a dict of words and tags; this has {found!r:.40}")
        tags[str(word)] = str(tag or "")
    return WordList("the list of words", tags=tags)


def read_word_list(files: Files, path: Path, encoding: str | None) -> WordList:
    name = os.fspath(path).encode(errors="replace").decode()  # it is sent to a cluster as UTF-8
    source = replace(source_at(files, os.fspath(path), encoding), encoding_option="dict_encoding")
    return WordList(name, _text_of(source))


def word_classes(paths: Path | Iterable[Path] | None, files: Files) -> list[WordClasses]:
    is_list = isinstance(paths, Iterable) and not isinstance(paths, str | Mapping)
    listed: list[Any] = [] if paths is None else list(cast(Iterable[Any], paths)) if is_list else [paths]
    if not all(isinstance(path, str | os.PathLike) for path in listed):
        raise ShardtagError(f"{option('classes')} is a path or a list of paths, not {paths!r:.40}")
    return [read_classes(source_at(files, os.fspath(path)), MOST_WORDS) for path in listed]


def read_text(files: Files, path: Path) -> str:
    """Read a template or a file of labels. It is UTF-8 whatever the data is, since no option names its encoding."""
    return _text_of(replace(source_at(files, os.fspath(path)), encoding_option=None))


def _text_of(source: Source) -> str:
    return "".join(block.text for block in source.blocks())


def mrjob_lists(conf_paths: Sequence[Path], mrjob_args: Sequence[str]) -> tuple[list[str], list[str]]:
    if isinstance(conf_paths, str | os.PathLike) or isinstance(mrjob_args, str):
        raise ShardtagError("conf_paths and mrjob_args are lists, even of one item")
    return [os.fspath(path) for path in conf_paths], list(mrjob_args)
