"""Documents with entities, as an annotation tool would hold them, cut from `conll2002-es` and `uner-ewt`."""

import json
import random
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple, TypeVar

from measure import DATA, sentences_in, split

CORPORA = ("conll2002-es", "uner-ewt")
ANNOTATED = 200

# `conll2002-es` has no marks between its news stories, but each opens with a dateline.
DATELINE = re.compile(r"\( EFE\w* \)( \.)?( -)?$")
MARK = "# newdoc"
TEXT = re.compile(r"(?m)^# text = (.*)")

Item = TypeVar("Item")


class Entity(NamedTuple):
    start: int
    end: int
    label: str


class Document(NamedTuple):
    text: str  # a sentence a line
    entities: list[Entity]


class Sentence(NamedTuple):
    text: str
    words: list[str]
    labels: list[str]
    opens_document: bool


def annotated_and_further(corpus: str, draw: int = 0, count: int = ANNOTATED) -> tuple[list[Document], list[Document]]:
    """Return `count` random documents of a corpus's training file, and its others, in random order too."""
    return drawn(documents_in(split(DATA / corpus)[0]), draw, count)


def drawn(items: list[Item], draw: int, count: int = ANNOTATED) -> tuple[list[Item], list[Item]]:
    shuffled = items.copy()
    random.Random(draw).shuffle(shuffled)
    return shuffled[:count], shuffled[count:]


def documents_in(path: Path) -> list[Document]:
    groups: list[list[Sentence]] = []
    for sentence in map(_sentence, sentences_in(path)):
        if sentence.opens_document or not groups:
            groups.append([])
        groups[-1].append(sentence)
    return list(map(_document, groups))


def write_documents(documents: Iterable[Document], path: Path, with_entities: bool = True) -> Path:
    """Write JSON Lines, a document a line."""
    with path.open("w", encoding="utf-8") as out:
        for text, entities in documents:
            answers = {"entities": [entity._asdict() for entity in entities]} if with_entities else {}
            print(json.dumps({"text": text, **answers}, ensure_ascii=False), file=out)
    return path


def _sentence(lines: str) -> Sentence:
    if text := TEXT.search(lines):
        rows = [line.split("\t") for line in lines.split("\n") if line[:1].isdigit()]
        return Sentence(text[1], [row[1] for row in rows], [row[2] for row in rows], MARK in lines)
    rows = [line.split(" ") for line in lines.strip().split("\n")]
    words = [row[0] for row in rows]
    spaced = " ".join(words)
    return Sentence(spaced, words, [row[-1] for row in rows], bool(DATELINE.search(spaced)))


def _document(sentences: list[Sentence]) -> Document:
    entities: list[Entity] = []
    offset = 0
    for sentence in sentences:
        entities += _entities(sentence, offset)
        offset += len(sentence.text) + 1
    return Document("\n".join(sentence.text for sentence in sentences), entities)


def _entities(sentence: Sentence, offset: int) -> Iterator[Entity]:
    entity, end = None, 0
    for word, label in zip(sentence.words, sentence.labels, strict=True):
        start = sentence.text.index(word, end)
        end = start + len(word)
        if entity and label == f"I-{entity.label}":
            entity = entity._replace(end=offset + end)
            continue
        if entity:
            yield entity
        entity = None if label == "O" else Entity(offset + start, offset + end, label[2:])
    if entity:
        yield entity
