"""A corpus's typography: which of several equivalent marks it writes. A model stores the counts of its marks."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cache
from typing import Final, Literal

from shardtag.text.cells import Cells
from shardtag.text.numbering import count_cells

# Each family starts with the member that stands for it if the corpus has none.
APOSTROPHES = ("'", "’", "ʼ")
SINGLE_QUOTES = ("‘", "‚", "‛")
HYPHENS = ("-", "‐", "‑", "−")
DASHES = ("—", "–", "―", "‒", "--")
ELLIPSES = ("...", "…")
QUOTE_PAIRS = (('"', '"'), ("“", "”"), ("«", "»"), ("„", "“"), ("„", "”"), ("``", "''"), ("「", "」"))
OPENING_QUOTES, CLOSING_QUOTES = "“«„‟‹「『", "”»›」』"
JOINERS = "\u200c\u200d\u180e"  # invisible, but part of some languages' spelling
INVISIBLE = (
    f"{JOINERS}\xad\u034f\u061c\u200b\u200e\u200f\u202a\u202b\u202c\u202d\u202e\u2060\u2061\u2062\u2063\u2064"
    "\u2066\u2067\u2068\u2069\ufe0e\ufe0f\ufeff"
)
# Among the counts, these are of the words that are only in that normal form.
COMPOSED: Final = "NFC"
DECOMPOSED: Final = "NFD"

FEWEST_SEEN = 5
RARE = 0.1  # of a family's commonest member; a rarer one is a variant, and not told apart from it
RARE_JOINER = 0.01  # of the commonest mark

KINDRED = frozenset(
    {*APOSTROPHES, *SINGLE_QUOTES, *HYPHENS, *DASHES, *ELLIPSES, *OPENING_QUOTES, *CLOSING_QUOTES, *JOINERS}
    | {'"', "``", "''", COMPOSED, DECOMPOSED}
)
_WITHOUT_INVISIBLE = str.maketrans("", "", INVISIBLE)
_SEQUENCES = ("...", "--", "``", "''")


def visible_length(text: str) -> int:
    """Count the characters other than whitespace and invisible ones, which may fall to either of two tokens."""
    return len(text) if text.isalnum() else len("".join(text.split()).translate(_WITHOUT_INVISIBLE))


def count_marks(words: Cells) -> Counter[str]:
    """Count punctuation, symbols and invisible characters, and the words in either normal form."""
    counts: Counter[str] = Counter()
    distinct = count_cells(words, 0)
    for word, count in distinct.items():
        if word in _SEQUENCES:
            counts[word] += count
        elif not word.isalnum() or "ʼ" in word:
            for mark in filter(None, map(_mark, word)):
                counts[mark] += count
    counts.update({COMPOSED: _count_outside(DECOMPOSED, distinct), DECOMPOSED: _count_outside(COMPOSED, distinct)})
    return +counts


def _count_outside(form: Literal["NFC", "NFD"], words: Mapping[str, int]) -> int:
    if unicodedata.is_normalized(form, " ".join(words)):
        return 0
    return sum(count for word, count in words.items() if not unicodedata.is_normalized(form, word))


@cache
def _mark(character: str) -> str | None:
    """Return a mark as features read it, which is in half width."""
    if character not in KINDRED and unicodedata.category(character)[0] not in "PS":
        return None
    return chr(ord(character) - 0xFEE0) if "！" <= character <= "～" else character


def with_further_marks(earlier: Mapping[str, int], counts: Mapping[str, int]) -> dict[str, int]:
    """Return the marks of a model that goes on learning. Its weights are for its own typography, so that holds."""
    further = {mark: count for mark, count in counts.items() if mark not in KINDRED}
    return dict(sorted((further | dict(earlier)).items()))


class Typography:
    """What the corpus writes for each mark that it lacks, or that it has too seldom to tell apart."""

    def __init__(self, counts: Counter[str]) -> None:
        self.counts = counts
        self.is_decomposed = counts[DECOMPOSED] > counts[COMPOSED]
        self.quotes = max(QUOTE_PAIRS, key=lambda pair: min(map(counts.__getitem__, pair)) / (1 + (pair[0] == pair[1])))
        quotes = f'"{OPENING_QUOTES}{CLOSING_QUOTES}'
        self.foreign_quotes = frozenset(self._variants(quotes, self.quotes[0])) - {*self.quotes}

        # In a corpus that has ‘ and ’ in pairs, they are quotes and no apostrophes.
        self.has_single_quotes = counts["‘"] >= FEWEST_SEEN and 2 * counts["’"] < 3 * counts["‘"]
        self.apostrophe = "'" if self.has_single_quotes else self._commonest(APOSTROPHES)
        apostrophes = () if self.has_single_quotes else (*APOSTROPHES, *self._variants(SINGLE_QUOTES, self.apostrophe))

        hyphen, dash, ellipsis = map(self._commonest, (HYPHENS, DASHES, ELLIPSES))
        dash = dash if counts[dash] >= FEWEST_SEEN else hyphen
        self.dashes = dict.fromkeys(self._variants(DASHES, dash), dash)
        self.ellipses = dict.fromkeys(self._variants(ELLIPSES, ellipsis), ellipsis)

        currency = self._commonest("$€£")
        self.currency = currency if counts[currency] else None

        fewest_joiners = max(RARE_JOINER * max(counts.values(), default=0), FEWEST_SEEN)
        spelt = {each for each in JOINERS if counts[each] >= fewest_joiners}
        self.plain = {  # these need no context
            **{each: self.apostrophe for each in apostrophes if each != self.apostrophe},
            **dict.fromkeys(self._variants(HYPHENS, hyphen), hyphen),
            **dict.fromkeys({*INVISIBLE} - spelt, ""),
        }

    def _commonest(self, family: Iterable[str]) -> str:
        return max(family, key=self.counts.__getitem__)

    def _variants(self, family: Iterable[str], usual: str) -> list[str]:
        fewest = max(RARE * self.counts[usual], FEWEST_SEEN)
        return [each for each in family if each != usual and self.counts[each] < fewest]
