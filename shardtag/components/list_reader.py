"""The ListReader: how a component reads a user's word lists and word classes."""

from collections.abc import Collection, Sequence

from shardtag.corpus.resources.class_files import WordClasses
from shardtag.corpus.resources.word_lists import Entry, Listed, Tag, WordList, with_spellings
from shardtag.errors import ShardtagError
from shardtag.text.folding.folding import Folding

LONGEST_HINT = 100  # characters, as in features/lists/gazetteer.pyx


class ListReader:
    """It reads entries as names, which may have spaces. It needs the component's tags to parse such as "Rome LOC"."""

    def __init__(self, tags: Collection[str] = (), folding: Folding | None = None) -> None:
        self.tags = tags
        self._folding = folding

    def entries(self, words: WordList) -> Sequence[Listed]:
        """Parse a list, and return its entries as they are spelt there."""
        return words.names(self.tags)

    def hints(self, lists: Sequence[WordList]) -> list[Entry]:
        """Parse some lists of hints, and return their entries as the component matches them."""
        hints = []
        for each in lists:
            names = each.names(self.tags)
            if names and not any(can_match(name) for name, _ in names):
                cause = f"no entry can match, since a hint has at most {LONGEST_HINT} characters"
                raise ShardtagError(f"{each.name}: {cause}; put each name on its own line")
            hints += names
        return self.folded(hints)

    def folded(self, entries: Sequence[tuple[str, Tag]]) -> list[tuple[str, Tag]]:
        """Return the entries as the model reads a text that has them."""
        if not self._folding:
            return with_spellings(list(entries))
        folded = ((self._folding.text(word), tag) for word, tag in entries)
        return [entry for entry in folded if entry[0]]

    def stored_hints(self, hints: list[Entry]) -> dict[str, list[Entry]]:
        """Return the lists that a model keeps of its hints, by the names of their resources."""
        return {"hints": hints}

    def classes(self, file: WordClasses) -> WordClasses:
        """Return the classes with their words as the component matches them."""
        return file


def can_match(hint: str) -> bool:
    return len(hint.replace(" ", "")) <= LONGEST_HINT
