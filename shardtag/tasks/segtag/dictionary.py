"""A user's dictionary, in the format of jieba: a word on each line, perhaps with a frequency and a tag."""

import logging
import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping

import numpy as np

from shardtag.corpus.cells import Cells
from shardtag.corpus.runs import uncuttable
from shardtag.corpus.segments import MAX_LABELS
from shardtag.corpus.variants import Variants
from shardtag.errors import Notice, ShardtagError, option
from shardtag.features.arrays import Keys
from shardtag.features.lexicon import Lexicon, count_lexicon, word_keys
from shardtag.features.tally import Tally

log = logging.getLogger(__name__)

FEWEST_GENERAL = 20_000  # entries
_FREQUENCY = re.compile(r"\d+(,\d{3})*(\.\d+)?([eE]\+?\d+)?")
_PHRASE_LINE = re.compile(r"\S+( \S+)+\t1\t.*")  # as `dictionary_text` writes one, whose last word is no tag
_USUAL_LINE = re.compile(r"^(\S+) [1-9][0-9]* ([a-z]+)$", re.MULTILINE)


class Dictionary:
    """Words that a segmenter must keep whole, and perhaps their tags."""

    def __init__(self, text: str, model_tags: Collection[str], variants: Variants, keeps_numbers: bool) -> None:
        self._keeps_numbers = keeps_numbers
        self._variants = variants
        entries = list(read_entries(text, model_tags))
        read = variants.text("\n".join(word for word, _ in entries)).split("\n")
        entries = [(word, tag) for word, (_, tag) in zip(read, entries, strict=False)]
        keys = word_keys(Cells.of_text([word for word, _ in entries])).tolist()
        latest = [entry for entry in dict(zip(keys, entries, strict=True)).values() if entry[1] is not None]
        self._tags = list(dict.fromkeys(tag or "" for _, tag in latest))
        if len(self._tags) > MAX_LABELS:
            raise ShardtagError(f"the dictionary has over {MAX_LABELS:,} tags")
        words, counts = Cells.of_text([word for word, _ in latest]), Tally()
        sizes, numbers = words.sizes(), {tag: number for number, tag in enumerate(self._tags)}
        kinds = np.full(words.tokens, -1, np.int32)
        kinds[np.cumsum(sizes, dtype=np.int64) - 1] = [numbers[tag or ""] for _, tag in latest]
        count_lexicon(words, kinds, counts, longest := int(sizes.max(initial=1)))
        self._lexicon = Lexicon(counts.take(), self._tags, longest=longest)
        # Forcing these apart would break up every longer word that has them.
        singles = zip(word_keys(words).tolist(), latest, sizes, strict=True)
        self._single_tags = {key: tag for key, (_, tag), size in singles if size == 1 and tag}

    def warn_if_general(self, lexicon: Lexicon) -> None:
        if is_general(self._lexicon.words, lexicon):
            cause = f"{option('dictionary')} forces every match, and this is a general list, which does harm so"
            log.warning(Notice(f"{cause}: give it as {option('hints')}"))

    def matches(self, cells: Cells) -> list[tuple[int, int, int]]:
        return self._lexicon.matches(cells)

    def single_tags(self, words: Iterable[str]) -> dict[str, str]:
        """The tags of those that are entries of one character."""
        distinct = list(set(words)) if self._single_tags else []
        keys = zip(distinct, word_keys(self._variants.cells(Cells.of_text(distinct))).tolist(), strict=True)
        return {word: self._single_tags[key] for word, key in keys if key in self._single_tags}

    def words(
        self, cells: Cells, text: str, given: dict[int, int], cuts: set[int]
    ) -> Iterator[tuple[int, int, str | None]]:
        """The first cell, the end and the tag of each match: from the left, and of those that start together, the
        longest. Unless it is one of the `given` words (each an end, by its first cell), none overlaps one, crosses
        the start of a cell in `cuts`, or ends within a Latin word or a number.
        """
        taken = {cell for first, end in given.items() for cell in range(first, end)}
        starts, gaps, firsts = cells.starts(), cells.gaps(), set(np.cumsum([0, *cells.sizes()]).tolist())

        firm = uncuttable(cells) if self._keeps_numbers else set()

        def may_cut(cell: int) -> bool:
            if cell in firsts or gaps[cell]:
                return True
            return cell not in firm and not all(_is_latin(text[at]) for at in starts[cell - 1 : cell + 1])

        free = 0
        for first, length, kind in sorted(self.matches(cells), key=lambda match: (match[0], -match[1])):
            end = first + length
            clear = first >= free and taken.isdisjoint(range(first, end)) and cuts.isdisjoint(range(first + 1, end))
            if given.get(first) == end or (clear and may_cut(first) and may_cut(end)):
                yield first, end, self._tags[kind] or None
                free = end


def is_general(words: Keys, lexicon: Lexicon) -> bool:
    """Whether a list is one of the whole language: it is long, and has many of the corpus's own words."""
    return len(words) >= FEWEST_GENERAL and 3 * int(lexicon.has(words).sum()) > len(lexicon.words)


def dictionary_text(tags: Mapping[str, str | None]) -> str:
    """The file that would hold these words. The frequency keeps a tag from being read as one."""
    lines = []
    for word, tag in tags.items():
        if not isinstance(word, str) or not isinstance(tag, str | None):
            found = word if tag is None else {word: tag}
            raise ShardtagError(f"a dictionary is some words, or a dict of words and tags; this has {found!r:.40}")
        # Words may come straight from a file, line breaks and all.
        fields = (" ".join(word.split()), "1", " ".join((tag or "").split()))
        lines.append("\t".join(fields) if word.strip() else "")
    return "\n".join(lines)


def _is_latin(character: str) -> bool:
    plain = unicodedata.normalize("NFKD", character)[0]
    return plain.isascii() and plain.isalnum()


def _number(frequency: str) -> float:
    return float(frequency.replace(",", ""))


def _are_counted_tags(fields: list[str], is_tag: Callable[[str], bool]) -> bool:
    tags, counts = fields[::2], fields[1::2]
    are_tags = all(is_tag(tag) and tag.isascii() for tag in tags)
    return len(tags) == len(counts) and are_tags and all(map(_FREQUENCY.fullmatch, counts))


def read_entries(text: str, model_tags: Collection[str]) -> Iterator[tuple[str, str | None]]:
    """Each word with its tag, or "" for none, or None if the frequency 0 takes it out."""
    text = text.replace("\ufeff", "")
    usual = _USUAL_LINE.findall(text)
    if len(usual) == text.rstrip().count("\n") + 1:  # as in jieba's own list, which is long
        yield from usual
        return
    spaced = []

    def is_tag(text: str) -> bool:
        return text in model_tags or not _FREQUENCY.fullmatch(text)

    for line in text.split("\n"):
        match line.split():
            case []:
                pass
            case _ if _PHRASE_LINE.fullmatch(line):
                spaced.append(line)
            case [word]:
                yield word, ""
            case [word, frequency, *tag] if _FREQUENCY.fullmatch(frequency) and len(tag) < 2 and is_tag("".join(tag)):
                yield word, "".join(tag) if _number(frequency) else None
            # HanLP gives each tag of a word with its frequency.
            case [word, *pairs] if _are_counted_tags(pairs, is_tag) and (pairs[0] in model_tags or not word.isascii()):
                yield word, max(zip(pairs[::2], pairs[1::2], strict=True), key=lambda pair: _number(pair[1]))[0]
            # As in jieba, "New York" is a phrase, and "纽约 ns" a word with its tag.
            case [word, tag] if tag in model_tags or (tag.isascii() and (tag.islower() or not word.isascii())):
                yield word, tag
            case _:
                spaced.append(line)
    if spaced:
        cause = "an entry is a word with no space in it, and perhaps a frequency and a tag"
        log.warning(f"a word list's {spaced[0]!r:.60} cannot match ({len(spaced):,} in all): {cause}")
