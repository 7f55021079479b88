"""A user's list of names, each of which is to be an entity wherever the text has it."""

from collections.abc import Collection, Iterator

from shardtag.corpus.cells import Cells
from shardtag.corpus.document import Known
from shardtag.corpus.pieces import UNSPACED, kind_of, pieces_of
from shardtag.features.groups import grouped


class Names:
    """A name matches whole pieces, so "Ann" is not found in "Anna". Any whitespace matches a space."""

    def __init__(self, text: str, types: Collection[str]) -> None:
        self._types = dict(_entries(text, types))
        self._starts = {name[:end] for name in self._types for end in range(1, len(name) + 1)}

    def matches(self, text: str) -> Iterator[Known]:
        """From the left, and of those that start together, the longest."""
        starts, ends = (offsets.tolist() for offsets in pieces_of(Cells.of_strings([text]), False)[:2])
        first = 0
        while first < len(starts):
            name, last, found = text[starts[first] : ends[first]], first, None
            while name in self._starts:
                if name in self._types:
                    found = last, self._types[name]
                if (last := last + 1) == len(starts):
                    break
                name += " " * (starts[last] > ends[last - 1]) + text[starts[last] : ends[last]]
            if found:
                yield Known(starts[first], ends[found[0]], found[1])
            first = (found[0] if found else first) + 1


def name_hints(text: str, types: Collection[str], prefix: str = "") -> str:
    """A list of names as the text of features/groups.py, with a group for each type."""
    return grouped((name, prefix + type if type else "") for name, type in _entries(text, types))


def _entries(text: str, types: Collection[str]) -> Iterator[tuple[str, str | None]]:
    spellings = {type.casefold(): type for type in types}
    for line in text.replace("\ufeff", "").split("\n"):
        if entry := _entry(line, types):
            name, type = entry
            yield name, type if type is None or type in types else spellings.get(type.casefold(), type)


def _entry(line: str, types: Collection[str]) -> tuple[str, str | None] | None:
    """A name with its type, which is after a tab, or is a last word that the model has as a type."""
    name, *fields = line.strip().split("\t")
    words = name.split()
    if not words:
        return None
    if not fields and len(words) > 1:
        if kind_of(words[0][-1]) == UNSPACED and "".join(words[1:]).isascii():  # as jieba has it
            words, fields = words[:1], words[1:]
        elif words[-1] in types:
            words, fields = words[:-1], words[-1:]
    return " ".join(words), next((field.strip() for field in fields if field.strip(" .0123456789")), None)
