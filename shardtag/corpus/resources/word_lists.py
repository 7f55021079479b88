"""A user's word list, and the one parser of its entries: a segmenter's words, or names.

A line such as "Rome LOC" can be read only by a model's tags, so a list is parsed where it meets its model.
"""

import json
import logging
import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple, TypeVar

from shardtag.corpus.resources.list_tables import NUMBER, Row, delimiter_of, rows_of
from shardtag.errors import ShardtagError
from shardtag.storage.streams import content_ending
from shardtag.text.pre_tokens import UNSPACED, kind_of

log = logging.getLogger(__name__)

Entry = tuple[str, str]  # a word or a name, and its tag or ""
Listed = tuple[str, str | None]  # an Entry, or a word with None, which the frequency 0 takes out
Tag = TypeVar("Tag", str, str | None)

_JIEBA_LINE = re.compile(r'^([^\s"]+) [1-9][0-9]* ([a-z]+)$', re.MULTILINE)
_SLASHED_TAG = re.compile(r"(\S*[^\x00-\x7f])/([a-z]+)")  # as in a tagged corpus
_ENUMERATION = re.compile(r"[^，、]+(、[^，、]+|([，、][^，、]+){2,})")
_LINE_BREAK = re.compile(r"\r\n?|\n")
_NAME_PART = re.compile("[A-Z][a-z]{2,}")  # such as "Pro", and unlike the usual tags
_NUMBERED_NAME = re.compile(r".*[!-/:-~] +[1-9][0-9]*")  # such as "iPhone 15", whose number may be a frequency
_INVISIBLE = re.compile("[\ufeff\u200b]")


class WordList(NamedTuple):
    """A file's text, or some words in memory with their tags."""

    name: str  # for messages
    text: str = ""
    tags: dict[str, str | None] | None = None  # None takes a word out, as the frequency 0 does
    splits_known_words: bool = False  # whether as a dictionary it may cut through a word that the model knows
    has_phrases: bool = True  # whether a segmenter's entries may hold spaces

    def without_phrases(self) -> "WordList":
        return self._replace(has_phrases=False)

    def words(self, model_tags: Collection[str]) -> list[Listed]:
        """Return the entries for a segmenter, in order."""
        usual = _JIEBA_LINE.findall(self._visible_text())
        if len(usual) == self.text.rstrip().count("\n") + 1:  # jieba's own list is long
            return usual
        rows = self._rows(model_tags)
        if self.has_phrases:
            return [self._word(row, model_tags) for row in self._with_phrases(rows, model_tags)]
        entries = [self._word(row, model_tags) for row in rows]
        words = [entry for entry in entries if " " not in entry[0]]
        if len(words) < len(entries):
            phrase = next(word for word, _ in entries if " " in word)
            cause = f"a segmenter's hint cannot hold a space, and {phrase!r:.60} has one"
            if not words:
                self._refuse(f"no entry can match: {cause}; an entry is a word, and perhaps a frequency and a tag")
            log.info("%s: %s of its entries left out: %s", self.name, f"{len(entries) - len(words):,}", cause)
        return words

    def names(self, types: Collection[str]) -> list[Entry]:
        """Return the entries as names, which may have spaces. A type of the model's may be in any case and width."""
        own = {_folded(type): type for type in sorted(types)}
        rows = self._rows(types)
        lines = [row[0].split(maxsplit=1) for row in rows if len(row) == 1]
        if len(lines) == len(rows) > 1 and all(len(line) == 2 and line[0] in types for line in lines):
            rows = [(name, type) for type, name in lines]
        entries = (_name(row, types) for row in rows)
        return [(name, type if type in types else own.get(_folded(type), type)) for name, type in entries]

    def vocabulary(self, model_tags: Collection[str]) -> list[str]:
        """Return all the words between whitespace, unless most lines have a frequency or a tag after theirs."""
        is_table = self.tags is not None or content_ending(self.name) in (".csv", ".tsv")
        texts = map(" ".join, self._rows(model_tags)) if is_table else _LINE_BREAK.split(self._visible_text())
        lines = [words for words in map(str.split, texts) if words]
        if not lines:
            self._refuse("this list has no entries")
        has_fields = 2 * sum(map(_has_jieba_fields, lines)) > len(lines)
        return [line[0] for line in lines] if has_fields else [word for line in lines for word in line]

    def _visible_text(self) -> str:
        return _INVISIBLE.sub("", self.text)

    def _rows(self, model_tags: Collection[str]) -> list[Row]:
        """Parse the list into rows. A row of one cell is a line, which may have fields after spaces."""
        if self.tags is not None:
            rows = [_held_row(word, tag) for word, tag in self.tags.items()]
            return [row for row in rows if row[0].strip()]
        lines = [line.strip(" ") for line in _LINE_BREAK.split(self._visible_text()) if line.strip()]
        if lines and (_is_json(self._visible_text()) or _is_json(lines[0])):
            self._refuse("this is JSON, and a word list has an entry on each line")
        tags = {tag.casefold() for tag in model_tags if tag}
        delimiter = delimiter_of(self.name, lines, tags)
        if delimiter is None:
            advice = "end its name with .csv if each line is an entry and its tag, or with .tsv if it is one entry"
            self._refuse(f"lines such as {lines[0]!r:.60} can be read in two ways: {advice}")
        rows = [row for row in map(_trimmed, rows_of(self.name, lines, delimiter or "\t", tags)) if row]
        if not rows:
            self._refuse("this list has no entries")
        if len(rows) == 1 and _is_enumeration(rows[0], tags):
            self._refuse(f"{lines[-1]!r:.60} seems to be several entries: put each on its own line")
        return rows

    def _with_phrases(self, rows: list[Row], model_tags: Collection[str]) -> list[Row]:
        """Split the fields off the lines that have a phrase.

        A line such as "iPhone 15" is a word and its frequency. It is a phrase as well if no other line has a frequency.
        """
        split = [_phrase_row(row[0], model_tags) if len(row) == 1 else row for row in rows]
        lines = {at: row[0] for at, row in enumerate(rows) if len(row) == 1 and _NUMBERED_NAME.fullmatch(row[0])}
        if not lines or any(_has_frequency(row) for at, row in enumerate(split) if at not in lines):
            return split
        are_frequencies = len(lines) == len(rows) > 1
        reading = "a word and its frequency" if are_frequencies else "one entry"
        advice = "to be clear, put a tab or a frequency after each entry"
        log.warning("%s: lines such as %.60r are read as %s; %s", self.name, lines[min(lines)], reading, advice)
        return split if are_frequencies else [(line, "", "") for line in lines.values()] + split

    def _word(self, row: Row, model_tags: Collection[str]) -> Listed:
        if len(row) > 1:
            parts = row[0].split()
            # Lists of Chinese names pad the short ones with a space.
            word = ("" if _is_padded(parts) else " ").join(parts)
            return word, _tag(row[1:], model_tags)
        if slashed := _SLASHED_TAG.fullmatch(row[0]):
            return slashed[1], slashed[2]
        word, *fields = parts = row[0].split()
        if _are_fields(word, fields, model_tags):
            return word, _tag(fields, model_tags)
        if _is_padded(parts):
            advice = "put each word on its own line, and a tab before a tag that the model lacks"
            self._refuse(f"{row[0]!r:.60} may be one word, several, or a word and its tag: {advice}")
        return " ".join(parts), ""

    def _refuse(self, cause: str) -> None:
        raise ShardtagError(f"{self.name}: {cause}")


def latest(entries: Iterable[Listed]) -> list[Entry]:
    """Keep the later of two entries for a word, and drop the words that were taken out."""
    return [(word, tag) for word, tag in dict(entries).items() if tag is not None]


def spellings(word: str) -> Iterator[str]:
    """Return the word, and its other canonical forms: text may have an accent as part of its letter or after it."""
    yield word
    if not word.isascii():
        yield from sorted({unicodedata.normalize("NFC", word), unicodedata.normalize("NFD", word)} - {word})


def with_spellings(entries: list[tuple[str, Tag]]) -> list[tuple[str, Tag]]:
    """Return the entries, each in all its `spellings`."""
    text = "\n".join(word for word, _ in entries)
    if unicodedata.is_normalized("NFC", text) and unicodedata.is_normalized("NFD", text):
        return entries
    return [(spelling, tag) for word, tag in entries for spelling in spellings(word)]


def _held_row(word: str, tag: str | None) -> Row:
    word = _INVISIBLE.sub("", word)
    return (word, "0", "") if tag is None else (word, "", tag.strip())


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


def _is_json(text: str) -> bool:
    with suppress(ValueError, RecursionError):
        value = json.loads(text)
        return isinstance(value, list | dict) and bool(value)
    return False


def _is_enumeration(row: Row, tags: Collection[str]) -> bool:
    words = [cell for cell in row if cell and cell.casefold() not in tags and not NUMBER.fullmatch(cell)]
    return len(words) > 2 or bool(len(row) == 1 and _ENUMERATION.fullmatch(row[0]))


def _trimmed(row: Row) -> Row:
    """Return the row, unless it has no word. A line that starts with a tab is an indented one."""
    return row[1:] if len(row) == 2 and not row[0] else row if row[0] else ()


def _is_padded(parts: list[str]) -> bool:
    """Tell whether there are spaces, and all are between letters of a script that is written without."""
    edges = [part[-1] for part in parts[:-1]] + [part[0] for part in parts[1:]]
    return bool(edges) and all(kind_of(edge) == UNSPACED for edge in edges)


def _has_jieba_fields(parts: list[str]) -> bool:
    return len(parts) > 1 and kind_of(parts[0][-1]) == UNSPACED and "".join(parts[1:]).isascii()


def _are_fields(word: str, fields: list[str], model_tags: Collection[str]) -> bool:
    """Tell whether what follows a line's first word is its frequency and its tag, and not the rest of a phrase."""
    match fields:
        case []:
            return True
        case [tag] if not NUMBER.fullmatch(tag):  # as in jieba, "New York" is a phrase, and "纽约 ns" is not
            return tag in model_tags or (tag.isascii() and (tag.islower() or not word.isascii()))
        case [frequency, *tags] if NUMBER.fullmatch(frequency):
            return len(tags) < 2 and all(tag in model_tags or not NUMBER.fullmatch(tag) for tag in tags)
    return _are_counted_tags(fields) and (fields[0] in model_tags or not word.isascii())


def _phrase_row(line: str, model_tags: Collection[str]) -> Row:
    """Return a line's phrase, frequency and tag, which are taken from its end as in jieba; or else the line alone."""
    word, *fields = parts = line.split()
    # After a Chinese word, a last field with a capital is a tag of the user's.
    may_be_names = fields if word.isascii() else fields[:-1]
    has_name = any(_NAME_PART.fullmatch(field) and field not in model_tags for field in may_be_names)
    if _is_padded(parts) or (_are_fields(word, fields, model_tags) and not has_name):
        return (line,)
    follows_frequency = len(parts) > 3 and parts[-2].isdecimal()
    has_tag = parts[-1] in model_tags or re.fullmatch("[a-z]+|[A-Z]+" if follows_frequency else "[a-z]+", parts[-1])
    tag = parts.pop() if has_tag else ""
    frequency = parts.pop() if NUMBER.fullmatch(parts[-1]) and len(parts) > 1 else ""
    return " ".join(parts), frequency, tag


def _has_frequency(row: Row) -> bool:
    return any(map(NUMBER.fullmatch, row[1:] or row[0].split()[1:]))


def _are_counted_tags(fields: Row) -> bool:
    """Tell whether these are tags that each have a frequency, as in HanLP's lists."""
    tags, counts = fields[::2], fields[1::2]
    are_tags = all(tag and tag.isascii() and not NUMBER.fullmatch(tag) for tag in tags)
    return len(tags) == len(counts) and are_tags and all(map(NUMBER.fullmatch, counts))


def _tag(cells: Row, model_tags: Collection[str]) -> str | None:
    """Return the tag in the cells after a word, or None if its frequency is 0."""
    if len(cells) == 2 and not cells[0]:
        return " ".join(cells[1].split())
    fields = " ".join(cells).split()
    if fields and _are_counted_tags(fields):
        return max(zip(fields[::2], fields[1::2], strict=True), key=lambda pair: _count(pair[1]))[0]
    if fields and NUMBER.fullmatch(fields[0]) and not _count(fields.pop(0)):
        return None
    return next((field for field in fields if field in model_tags or not NUMBER.fullmatch(field)), "")


def _count(number: str) -> float:
    """Parse a frequency, in which only the last full stop can be a decimal point."""
    return float(number.replace(",", "").replace(".", "", number.count(".") - 1))


def _name(row: Row, types: Collection[str]) -> Entry:
    """Return a name with its type, which is in a later cell, or is a last word that the model has as a type."""
    words, fields = row[0].split(), row[1:]
    if not any(fields) and len(row) < 3:
        if _has_jieba_fields(words):
            words, fields = words[:1], words[1:]
        elif len(words) > 1 and words[-1] in types:
            words, fields = " ".join(words[:-1]).rstrip(":=").split() or words[:-1], words[-1:]
    named = [" ".join(field.split()) for field in fields if field and not NUMBER.fullmatch(field)]
    return " ".join(words), next(iter(named), "")
