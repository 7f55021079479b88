"""The entries of a dictionary that hold spaces, such as "iPhone 15"."""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from shardtag.features.lists.gazetteer import Gazetteer
from shardtag.features.templates.lexicon import word_keys
from shardtag.text.cells import Cells
from shardtag.text.folding.line_breaks import BREAKS

Match = tuple[int, int, int]  # its first cluster, its length and the number of its tag

_ENDS_A_WORD = re.compile(f"[\t{BREAKS}]")


def spelling_of(phrase: str) -> bytes:
    """Return a key that is the same for any width of characters and any run of spaces."""
    return word_keys(Cells.of_text(phrase.split())).tobytes()


class Phrases:
    """A phrase matches text that has spaces just where it has."""

    def __init__(self, entries: Sequence[tuple[str, int]]) -> None:
        """Each entry has the number of its tag."""
        self._tags = {spelling_of(phrase): tag for phrase, tag in entries}
        self._candidates = Gazetteer([(phrase, "") for phrase, _ in entries])  # it ignores case and spaces

    def matches(self, cells: Cells) -> Iterator[Match]:
        if not (candidates := self._candidates.matches(cells)):
            return
        firsts, lengths, _ = np.array(candidates).T
        starts, lasts = cells.starts(), firsts + lengths - 1
        (texts,) = cells.slices(starts[firsts], starts[lasts] + cells.lengths()[lasts], [len(firsts)]).column(0)
        for (first, length, _), text in zip(candidates, texts, strict=True):
            if not _ENDS_A_WORD.search(text) and (tag := self._tags.get(spelling_of(text))) is not None:
                yield first, length, tag
