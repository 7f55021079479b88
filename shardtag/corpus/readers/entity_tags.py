"""Reading words with part-of-speech tags as entities, by a user's mapping such as `nr=PER,ns=LOC,nt=ORG`.

The mapping applies to what any reader finds, so the words may be `word/tag` text, columns, CoNLL-U or records.
"""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from shardtag.corpus.batch import TAG, WORD, Batch
from shardtag.corpus.labels.chinese_names import continues_name
from shardtag.corpus.labels.spellings import SPELLINGS
from shardtag.errors import ShardtagError, option
from shardtag.text.cells import Cells
from shardtag.text.numbering import numbered
from shardtag.text.tokenization import is_unspaced

EntityTags = Mapping[str, str]  # the type of each tag

ADVICE = f"say which are names, as in {option('entity_tags', 'nr=PER,ns=LOC,nt=ORG')}"

_PAIR = re.compile(r"\s*([^=\s]+)\s*=([^=]*)")
_PERSON_TYPES = ("per", "person")
_PERSON_TAG = "nr"  # of the People's Daily. Later editions add a letter, as in nrf and nrg.


class Compound(NamedTuple):
    """Some words in a row that have a tag together, besides their own."""

    start: int
    end: int
    tag: str


def parse_entity_tags(given: object) -> dict[str, str] | None:
    """Return the mapping in a text such as "nr=PER,ns=LOC", or in a dict."""
    if given is None:
        return None
    if isinstance(given, str):
        pairs = [found.groups() if (found := _PAIR.fullmatch(item)) else ("", "") for item in given.split(",")]
    else:
        pairs = list(given.items()) if isinstance(given, Mapping) else []
    if not pairs or not all(isinstance(each, str) and each.strip() for pair in pairs for each in pair):
        raise ShardtagError(f"{option('entity_tags')} maps tags to types, as in nr=PER,ns=LOC, not {given!r:.60}")
    types: dict[str, str] = {}
    for tag, type in pairs:
        if types.setdefault(tag, type.strip()) != type.strip():
            raise ShardtagError(f"{option('entity_tags')} gives the tag {tag!r} two types")
        if types[tag] == "O":
            raise ShardtagError(f"{option('entity_tags')}: O is no type; leave out {tag!r}, and it is no entity")
    return types


def refuse_parts_of_speech(first: Batch) -> None:
    """Refuse the People's Daily's tags as labels. One of them is `o`, so they could pass for types of entity."""
    tags = set(numbered(first.layers[TAG], 0)[0])
    if "O" not in tags and tags & {"n", "v"} and tags & {"nr", "ns", "nt"}:
        raise first.fault(f"these tags are parts of speech: {ADVICE}")


def with_entities(batch: Batch, types: EntityTags, compounds: Sequence[Sequence[Compound]]) -> Batch:
    """Return the sentences with labels of spans in place of their tags. Of nested entities, the outermost stands."""
    sentences = zip(batch.layers[WORD].column(0), batch.layers[TAG].column(0), strict=True)
    labels = [tags if _are_labels(tags, types) else _labels_of(words, tags, types) for words, tags in sentences]
    for sentence, found in zip(labels, compounds, strict=False):
        for start, end, tag in found:
            if tag in types:
                sentence[start:end] = [f"B-{types[tag]}"] + [f"I-{types[tag]}"] * (end - start - 1)
    return batch.with_layers(tag=Cells.of_columns(labels))


def _are_labels(tags: list[str], types: EntityTags) -> bool:
    """Say whether a sentence has entities already, as those of a file beside the tagged ones may."""

    def is_label(tag: str) -> bool:
        is_spelt = any(spelling.pattern.fullmatch(tag) for spelling in SPELLINGS.values())
        return is_spelt or tag in ("O", "B", "I", *types.values())

    return all(tag not in types and is_label(tag) for tag in tags)


def _labels_of(words: list[str], tags: list[str], types: EntityTags) -> list[str]:
    labels = ["O"] * len(tags)
    start = 0  # of the latest entity
    for index, tag in enumerate(tags):
        if type := types.get(tag):
            is_person = tag.startswith(_PERSON_TAG) or type.casefold() in _PERSON_TYPES
            follows = index > 0 and types.get(tags[index - 1]) == type
            if not (follows and _continues(words, start, index, is_person)):
                start = index
            labels[index] = f"{'BI'[index > start]}-{type}"
    return labels


def _continues(words: list[str], start: int, index: int, is_person: bool) -> bool:
    """In a script with spaces, a name is often several words. In one without, the corpus has made it one."""
    if not any(map(is_unspaced, words[index - 1][-1:] + words[index][:1])):
        return True
    return is_person and continues_name(words, start, index)
