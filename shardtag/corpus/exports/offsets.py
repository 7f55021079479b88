"""What a file's offsets count. Of the conventions, only the right one puts spans on the edges of words."""

import itertools
import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from shardtag.corpus.exports.marks import Mark, agrees
from shardtag.errors import ShardtagError, option
from shardtag.text.tokenization import is_unspaced

UNITS = ("code-points", "utf-16", "bytes")
MODIFIERS = ("crlf", "inclusive", "from-1")

MOST_COMPARED = 1000  # marks, of each kind of text
FEWEST_MOVED = 3  # marks, to show a convention that moves every span
FEWEST_UNFIT, MOST_INSIDE_WORDS = 5, 0.6  # so many marks, of which this share start inside a word, fit no convention
CLEAR = 4  # a convention is clearly right if it has this many times fewer misfits

_ASTRAL = re.compile("[\U00010000-\U0010ffff]")
_NEVER_FIRST, _NEVER_LAST = ",.;:!?)，。、；：！？）", ",;:(，。、；：（"


class Convention(NamedTuple):
    unit: str = UNITS[0]
    crlf: bool = False  # whether CR LF counts as one, as in a browser
    inclusive: bool = False  # whether an end is the offset of the span's last unit
    from_1: bool = False

    @staticmethod
    def named(name: str) -> "Convention":
        words = {word.strip() for word in str(name).lower().split(",")}
        units = words.difference(MODIFIERS)
        if len(units) > 1 or not units.issubset(UNITS):
            choices = f"one of {', '.join(UNITS)}, and any of {', '.join(MODIFIERS)}, with commas between"
            raise ShardtagError(f"{option('offsets')} takes {choices}; not {name!r}")
        return Convention(min(units, default=UNITS[0]), *(word in words for word in MODIFIERS))

    @property
    def name(self) -> str:
        return ",".join([self.unit, *itertools.compress(MODIFIERS, self[1:])])

    def converted(self, marks: Sequence[Mark], text: str) -> Sequence[Mark]:
        """Return the marks with offsets in code points. One within a character is put beyond the text."""
        if self == USUAL or not marks:
            return marks
        offsets = np.array([mark[:2] for mark in marks], object).clip(0, 1 << 40).astype(np.int64)
        offsets += [-self.from_1, self.inclusive - self.from_1]
        if self.unit != UNITS[0] or self.crlf:
            edges = self._edges(text)
            places = edges.searchsorted(offsets)
            is_edge = edges[np.minimum(places, len(text))] == offsets
            offsets = np.where(is_edge, places, np.maximum(offsets, len(text) + 1) + np.arange(2))
        return [Mark(start, end, *mark[2:]) for (start, end), mark in zip(offsets.tolist(), marks, strict=True)]

    def offsets_in(self, text: str, places: Sequence[int]) -> list[int]:
        """Return how many of its units come before some places, which count code points."""
        return list(self._edges(text)[list(places)].astype(np.int64).tolist())

    def _edges(self, text: str) -> np.ndarray:
        """Return the offset of each character, and of the text's end."""
        codes = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32)
        limits = {"utf-16": [0x10000], "bytes": [0x80, 0x800, 0x10000]}.get(self.unit, [])
        widths = 1 + np.searchsorted(limits, codes, "right")
        if self.crlf:
            widths[1:][(codes[:-1] == ord("\r")) & (codes[1:] == ord("\n"))] = 0
        edges = np.append(0, np.cumsum(widths))
        # A line feed of no width has no offset of its own: that is the next character's.
        return np.where(np.append(widths, 1) == 0, edges - 0.5, edges)


USUAL = Convention()


@lru_cache(1 << 16)
def _is_letter(character: str) -> bool:
    """Say whether a character is part of a word that spaces set apart. Korean names run on into their particles."""
    return character.isalnum() and not is_unspaced(character) and not "가" <= character <= "힣"


def _is_inside_word(text: str, offset: int) -> bool:
    return 0 < offset < len(text) and _is_letter(text[offset - 1]) and _is_letter(text[offset])


def is_misfit(mark: Mark, text: str) -> bool:
    start, end, _, copy = mark
    if not 0 <= start < end <= len(text):
        return True
    if copy is not None:
        return not agrees(text[start:end], copy)
    first, last = text[start], text[end - 1]
    is_ragged = first.isspace() or last.isspace() or first in _NEVER_FIRST or last in _NEVER_LAST
    return is_ragged or _is_inside_word(text, start) or _is_inside_word(text, end)


class Evidence:
    """A file's first marks in each kind of text, since its first emoji may come late."""

    def __init__(self) -> None:
        self._texts: list[tuple[str, Sequence[Mark]]] = []
        self._counts: dict[tuple[bool, bool, bool], int] = {}

    def add(self, text: str, marks: Sequence[Mark]) -> None:
        is_ascii = text.isascii()
        kind = not is_ascii and bool(_ASTRAL.search(text)), not is_ascii, "\r\n" in text
        if marks and (count := self._counts.get(kind, 0)) < MOST_COMPARED:
            self._counts[kind] = count + len(marks)
            self._texts.append((text, marks))

    def convention(self, is_of_a_tool: bool) -> Convention:
        """Return the convention that fits, or raise ValueError. In a tie, a program's own file counts code points."""
        has_astral, has_wide, has_crlf = (any(kind[at] for kind in self._counts) for at in range(3))
        fits = {USUAL: self._fit(USUAL)}
        if not (has_astral or has_crlf or fits[USUAL].misfits.any()):
            return USUAL
        fits = {each: self._fit(each) for each in conventions(has_astral, has_wide, has_crlf)}
        ranked = sorted(fits, key=lambda each: fits[each].misfits.sum())
        best = next(each for each in ranked if each == USUAL or self._beats(fits[each], fits[USUAL], each))
        for rival in ranked if is_of_a_tool or ranked[0] != USUAL else ():
            # Tools differ in how they count emoji and line ends, so neither way can be assumed.
            if rival[2:] == best[2:] and rival.unit != "bytes" and _fits_as_well(fits[rival], fits[best]):
                raise ValueError(self._doubt(best, rival))
        self._check_starts(best)
        return best

    def _fit(self, convention: Convention) -> "_Fit":
        marks = [(mark, text) for text, written in self._texts for mark in convention.converted(written, text)]
        offsets = np.array([hash(mark[:2]) for mark, _ in marks], np.int64)
        return _Fit(offsets, np.array(list(itertools.starmap(is_misfit, marks)), bool))

    def _beats(self, fit: "_Fit", usual: "_Fit", convention: Convention) -> bool:
        moved = fit.places != usual.places
        ours, theirs = fit.misfits[moved].sum(), usual.misfits[moved].sum()
        has_copies = all(mark.copy for _, marks in self._texts for mark in marks)
        fewest = FEWEST_MOVED if any(convention[2:]) and not has_copies else 1
        return bool(theirs >= max(fewest, CLEAR * ours, moved.sum() / CLEAR))

    def _doubt(self, one: Convention, other: Convention) -> str:
        readings = (
            (text[first.start : first.end], text[second.start : second.end])
            for text, marks in self._texts
            for first, second in zip(one.converted(marks, text), other.converted(marks, text), strict=True)
            if first != second
        )
        first, second = next(readings)
        return (
            "the offsets can be read in two ways, since tools count emoji and line ends differently: "
            f"if a span is {first[:40]!r}, give {option('offsets', one.name)}; "
            f"if it is {second[:40]!r}, give {option('offsets', other.name)}"
        )

    def _check_starts(self, convention: Convention) -> None:
        marks = [(mark, text) for text, written in self._texts for mark in convention.converted(written, text)]
        inside = [text[mark.start : mark.end] for mark, text in marks if _is_inside_word(text, mark.start)]
        has_copies = any(mark.copy for mark, _ in marks)
        if len(inside) > MOST_INSIDE_WORDS * len(marks) and len(marks) >= FEWEST_UNFIT and not has_copies:
            raise ValueError(
                f"most spans start inside a word, as {inside[0][:40]!r} does, so the offsets may count tokens, or be "
                f"of another text; only if such spans are meant, give {option('offsets', convention.name)}"
            )


class _Fit(NamedTuple):
    places: np.ndarray  # a hash of each mark's offsets
    misfits: np.ndarray


def conventions(has_astral: bool = True, has_wide: bool = True, has_crlf: bool = True) -> list[Convention]:
    """Return those that differ on texts with such characters, the most usual first."""
    units = itertools.compress(UNITS, (True, has_astral, has_wide))
    choices = itertools.product(units, {False, has_crlf}, (False, True), (False, True))
    return sorted(itertools.starmap(Convention, choices), key=_oddness)


def _oddness(convention: Convention) -> tuple[int, Convention]:
    return UNITS.index(convention.unit) + sum(convention[1:]), convention


def _fits_as_well(rival: _Fit, best: _Fit) -> bool:
    moved = rival.places != best.places
    misfits = rival.misfits[moved].sum()
    return bool(moved.any() and misfits <= min(best.misfits[moved].sum(), moved.sum() / CLEAR))
