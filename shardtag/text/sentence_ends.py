"""Rules for where punctuation ends a sentence. They need no training, and know the abbreviations of some languages."""

import re
from collections.abc import Iterator
from enum import Enum
from typing import NamedTuple

from shardtag.text.folding.line_breaks import LIST_MARKER

CONTEXT = 120  # characters on either side that are read

_CLOSERS = "'\"”’»›)\\]」』）"
_STOP = re.compile(rf"[.!?…؟।。！？][.!?…！？]{{0,20}}(?:[{_CLOSERS}]| [»›]){{0,4}}")
_NEXT = re.compile(r"""[^\S\n]{0,20}[-–—'"“‘«(\[¿¡ ]{0,4}(.)""")
_WORD_BEFORE = re.compile(r"[^\W_]*(?:\.[^\W_]+)*")  # in reversed text
_MARKER = re.compile(rf"\s*{LIST_MARKER}")
_CONSONANTS = re.compile("[B-DF-HJ-NP-TV-XZ][b-df-hj-np-tv-xz]{1,3}")


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Abbreviations. Something always follows those of the first two kinds.
_TITLES = _words("mr mrs ms dr prof rev hon gen col lt sgt capt sen rep gov pres sr sra srta dra mme mlle mgr pr dott")
_LINKS = _words("v vs cf e.g i.e viz p.ej z.b bzw vgl d.h pl")
_BEFORE_NUMBERS = _words("no nos nr núm art fig figs tab eq ch chap sec vol p pp pág tel ca approx")
_OTHERS = _words("al etc inc corp co bros ave dept univ jr ltd pvt st jan feb aug sept oct nov dec usw ggf")


class Verdict(Enum):
    ENDS = 0
    UNSURE = 1  # an abbreviation, which may end a sentence too
    GOES_ON = 2


class Stop(NamedTuple):
    """Some final punctuation, with any quotes and brackets that close after it."""

    start: int
    end: int
    verdict: Verdict


def stops_in(text: str) -> Iterator[Stop]:
    """Yield each stop that more of its line follows."""
    for match in _STOP.finditer(text):
        start, end = match.span()
        is_wide = text[start] in "。！？"
        if (is_wide or text[end : end + 1].isspace()) and (following := _NEXT.match(text, end)):
            yield Stop(start, end, Verdict.ENDS if is_wide else _verdict(text, start, end, following[1]))


def _verdict(text: str, start: int, end: int, following: str) -> Verdict:
    before = text[max(start - CONTEXT, 0) : start].rpartition("\n")[2]
    is_caseless = following.islower() and before == before.lower() and text[end : end + CONTEXT].islower()
    is_small = following.islower() and not is_caseless
    if text[start:end].startswith(".") and not text[start:end].startswith(".."):
        if _MARKER.fullmatch(f"{before}."):
            return Verdict.GOES_ON
        match = _WORD_BEFORE.match(before[::-1])
        word = match[0][::-1] if match else ""
        lower = word.lower()
        is_title = lower in _TITLES and (word[0].isupper() or is_caseless)
        if is_title or (lower in _LINKS and word != "V") or (lower in _BEFORE_NUMBERS and following.isdigit()):
            return Verdict.GOES_ON
        if _is_abbreviation(word):
            return Verdict.GOES_ON if is_small else Verdict.UNSURE
        if word.isdigit() and len(word) < 3:  # an ordinal, in many languages
            return Verdict.UNSURE
    elif is_small and _is_quoted(before):
        return Verdict.GOES_ON
    return Verdict.UNSURE if is_small or text[start:end].startswith(("..", "…")) else Verdict.ENDS


def _is_abbreviation(word: str) -> bool:
    is_initials = all(len(part) <= 2 and part.isalpha() for part in word.split(".")) and (len(word) == 1 or "." in word)
    return is_initials or word.lower() in _OTHERS or _CONSONANTS.fullmatch(word) is not None


def _is_quoted(before: str) -> bool:
    """Say whether a quotation is open at the end of some text."""
    last = max(map(before.rfind, '"“”«»„'))
    return last >= 0 and (before[last] in "“«„" or (before[last] == '"' and before[last + 1 : last + 2].isalnum()))
