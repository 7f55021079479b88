"""Tells a line break that wraps a sentence from one that ends a heading, a list item or a line of an address.

It reads only the layout, the case and the punctuation, so it serves any language. A break that wraps is folded into a
space, or into nothing. One that stays ends a sentence.
"""

import itertools
import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from typing import Literal, NamedTuple

from shardtag.text.folding.alignment import Replacement
from shardtag.text.punctuation import CLOSERS, LIST_MARKER, TERMINATORS, is_abbreviation
from shardtag.text.tokenization import is_unspaced

BREAKS = "\n\r\v\f\x85\u2028\u2029"
LINE_BREAK = re.compile(f"\r\r?\n|[{BREAKS}]")

# What a user may say that a line is: a text; a sentence; part of a paragraph; a tokenised sentence.
Lines = Literal["texts", "sentences", "wrapped", "tokens"]

# Widths are in columns, of which a Chinese character takes two.
NARROWEST, USUAL, WIDEST = 12, 56, 140  # at which text is wrapped
FULL = 0.85  # of the widest line nearby; a line is full if it would pass that with the next word
NEARBY = 4  # lines on either side
MOST_NAME_WORDS = 7
HYPHENATED_LETTERS = 40  # that are read on either side of a hyphen

_NUMERALS = "[一二三四五六七八九十\\d]{1,3}"
_ITEM = re.compile(rf"[•‣◦▪●■▶✓]|(?:[-*+–—·>]|{LIST_MARKER})\s|{_NUMERALS}、|[(（]{_NUMERALS}[)）]")
_MARKUP = re.compile(r"#{1,6}\s|\|.*\|$|[-=_*~`]{3,}\w*$")
_FIELD = re.compile(r"[\w-]{1,20}: ")  # of an e-mail's header, or of a form
_CONJUNCTION = re.compile(r"(?:und|oder|bzw|and|or|et|ou|och|og) ")  # as in "Ein- und Ausgabe"
_LINE_TERMINATORS = tuple(f"{TERMINATORS}:;：；")
_INNER_TERMINATOR = re.compile(r"[^\W\d_]{4}[.!?] |[。！？]")
_PARTICLE = re.compile(r"d[aeiou]s?|de[lnr]|l[aeo]s?|v[ao]n|[dl]['’]\w+|of|the|and|for|und|für|et|el|al|bin|[eiy]")
_HYPHENS = ("-", "‐", "\xad")
_LETTERS = re.compile(r"[^\W\d_]*")

HasWord = Callable[[str], bool]


class Line(NamedTuple):
    """A line that is not blank. Its `text` and its bounds leave out the whitespace around it."""

    text: str
    start: int
    end: int
    indent: int
    width: int

    @property
    def is_terminated(self) -> bool:
        return self.text.rstrip(f"{CLOSERS} \xa0\u202f").endswith(_LINE_TERMINATORS)

    @property
    def has_terminator(self) -> bool:
        """The full stop of a name's last abbreviation, as in "Acme Inc.", is none."""
        if self.text.endswith(".") and self.is_name and is_abbreviation(self.text.split()[-1][:-1]):
            return False
        return self.is_terminated or _INNER_TERMINATOR.search(self.text) is not None

    @property
    def is_markup(self) -> bool:
        """Whether it is a heading, a rule or a table's row."""
        return "\t" in self.text or _MARKUP.match(self.text) is not None

    @property
    def is_fragment(self) -> bool:
        """Whether it has just a word or two. Several such lines in a row are a list."""
        is_short = self.width < NARROWEST or not is_unspaced(self.text[0])
        return is_short and len(self.text.split(maxsplit=2)) <= 2 and self.text[-1].isalnum()

    @property
    def is_item(self) -> bool:
        return _ITEM.match(self.text) is not None

    @property
    def is_hyphenated(self) -> bool:
        return self.text.endswith(_HYPHENS) and self.text[-2:-1].isalnum()

    @property
    def is_name(self) -> bool:
        """Whether it has a few words, with a capital on all but particles."""
        words = self.text.split(maxsplit=MOST_NAME_WORDS)
        is_titled = not any(word[0].islower() for word in words if not _PARTICLE.fullmatch(word))
        return len(words) <= MOST_NAME_WORDS and is_titled and words[0][0].isupper() and not words[-1].islower()


def unwrapped(text: str, has_word: HasWord, all_wrap: bool) -> Iterator[Replacement]:
    """Yield the replacement of each break that wraps. With `all_wrap`, all but those of blank lines do."""
    for lines in _paragraphs(text):
        wraps = itertools.repeat(True) if all_wrap else _wraps(lines)
        for line, following in itertools.compress(itertools.pairwise(lines), wraps):
            yield _joint(text, line, following, has_word)


def _paragraphs(text: str) -> Iterator[list[Line]]:
    lines: list[Line] = []
    start = 0
    for match in [*LINE_BREAK.finditer(text), None]:
        raw = text[start : match.start() if match else None]
        if stripped := raw.strip():
            indent = len(raw) - len(raw.lstrip())
            first = start + indent
            lines.append(Line(stripped, first, first + len(stripped), indent, _width(raw.rstrip())))
        if not (stripped and match and match[0] != "\u2029"):
            yield lines
            lines = []
        start = match.end() if match else 0


def _width(text: str) -> int:
    text = text[: WIDEST + 1]
    return len(text) if text.isascii() else sum(map(_columns, text))


def _columns(character: str) -> int:
    if character < "\xad":
        return 1
    if unicodedata.category(character) in ("Mn", "Cf"):
        return 0
    return 2 if unicodedata.east_asian_width(character) in "WF" else 1


def _wraps(lines: Sequence[Line]) -> Iterator[bool]:
    """Say for each break of a paragraph whether it wraps."""
    # Whether the sentence that a line starts in is terminated, on that line or a later one.
    is_closed = [line.has_terminator for line in lines]
    for number in reversed(range(len(lines) - 1)):
        line = lines[number]
        is_closed[number] |= is_closed[number + 1] and not (line.is_name and "," not in line.text)
    wraps = False
    for number, (line, following) in enumerate(itertools.pairwise(lines)):
        nearby = lines[max(number - NEARBY, 0) : number + NEARBY + 1]
        is_listed = line.is_fragment and (following.is_fragment or (number > 0 and lines[number - 1].is_fragment))
        wraps = _is_wrap(line, following, nearby, is_closed[number + 1] and not is_listed, goes_on=wraps)
        yield wraps


def _is_wrap(line: Line, following: Line, nearby: Sequence[Line], is_closed: bool, goes_on: bool) -> bool:
    """`goes_on` says that the break before `line` wraps, and `is_closed` that a terminator comes after it."""
    width = max(each.width for each in nearby if each.width <= WIDEST or each is line)
    first = following.text[0]
    next_word = first if is_unspaced(first) else following.text[:WIDEST].split()[0]
    is_full = NARROWEST <= width <= WIDEST and line.width + 1 + _width(next_word) > FULL * width
    fills_page = is_full and width >= USUAL
    if line.is_markup or following.is_markup or (_FIELD.match(line.text) and _FIELD.match(following.text)):
        return False
    if following.is_item:
        # Wrapping may bring a dash or a number to the start of a line, but seldom of two.
        return fills_page and not line.is_terminated and sum(each.is_item for each in nearby) == 1
    if line.is_hyphenated and first.isalnum():
        return True
    if following.indent > line.indent:  # an item's second line, or a paragraph's first
        return line.is_item or first.islower() or (fills_page and not line.is_terminated and not is_unspaced(first))
    if fills_page and not line.is_name:
        return True
    if not is_closed:
        return False
    if first.islower() or first in ",.;，。、；":
        return is_full or not line.is_item
    return not line.is_terminated and (goes_on or (is_full and not line.is_name))


def _joint(text: str, line: Line, following: Line, has_word: HasWord) -> Replacement:
    start, end = line.end, following.start
    last, first = line.text[-1], following.text[0]
    if line.is_hyphenated and first.isalnum() and not _CONJUNCTION.match(following.text):
        return Replacement(start - _is_split_word(line.text, following.text, has_word), end, "")
    is_number = f"0{last}{first}0".replace(".", "", 1).isdigit() and any(map(is_unspaced, line.text[-WIDEST:]))
    is_bare = LINE_BREAK.fullmatch(text, start, end) is not None
    is_tight = (is_unspaced(last) and is_unspaced(first)) or (
        is_bare and (is_unspaced(last) or is_unspaced(first) or is_number)
    )
    return Replacement(start, end, "" if is_tight else " ")


def _is_split_word(line: str, following: str, has_word: HasWord) -> bool:
    """Say whether the hyphen at a line's end only splits a word, and is no part of it."""
    left = _letters(line[-2:-HYPHENATED_LETTERS:-1])[::-1]
    right = _letters(following[:HYPHENATED_LETTERS])
    if line[-1] == "\xad":
        return True
    if not (left and right) or (right[0].isupper() and not left.isupper()):
        return False
    left, right = left.lower(), right.lower()
    return has_word(left + right) or not (has_word(f"{left}-{right}") or (has_word(left) and has_word(right)))


def _letters(text: str) -> str:
    match = _LETTERS.match(text)
    return match[0] if match else ""
