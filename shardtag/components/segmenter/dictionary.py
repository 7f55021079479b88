"""A user's dictionary: words that a segmenter keeps whole, and perhaps their tags."""

import unicodedata
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from shardtag.components.segmenter.phrases import Match, Phrases, spelling_of
from shardtag.corpus.labels.segments import MAX_LABELS, first_tokens
from shardtag.corpus.resources.word_lists import Listed
from shardtag.errors import ShardtagError
from shardtag.features.tally import Tally
from shardtag.features.templates.lexicon import Lexicon, count_lexicon, word_keys
from shardtag.text.cells import Cells
from shardtag.text.folding.variants import Variants
from shardtag.text.runs import uncuttable


class Dictionary:
    """The entries are as the model reads them, with their variant characters folded."""

    def __init__(
        self, entries: Sequence[Listed], variants: Variants, keeps_numbers: bool, keeps_known_words: bool
    ) -> None:
        self.keeps_known_words = keeps_known_words
        self._keeps_numbers = keeps_numbers
        self._variants = variants
        # By key, so that an entry also replaces one in another width.
        keys = word_keys(Cells.of_text([word for word, _ in entries])).tolist()
        keys = [spelling_of(word) if " " in word else key for key, (word, _) in zip(keys, entries, strict=True)]
        latest = [entry for entry in dict(zip(keys, entries, strict=True)).values() if entry[1] is not None]
        self._tags = list(dict.fromkeys(tag or "" for _, tag in latest))
        if len(self._tags) > MAX_LABELS:
            raise ShardtagError(f"the dictionary has over {MAX_LABELS:,} tags")
        numbers = {tag: number for number, tag in enumerate(self._tags)}
        phrases = [(word, numbers[tag or ""]) for word, tag in latest if " " in word]
        self._phrases = Phrases(phrases) if phrases else None
        latest = [(word, tag) for word, tag in latest if " " not in word]
        words, counts = Cells.of_text([word for word, _ in latest]), Tally()
        sizes = words.sizes()
        kinds = np.full(words.tokens, -1, np.int32)
        kinds[np.cumsum(sizes, dtype=np.int64) - 1] = [numbers[tag or ""] for _, tag in latest]
        count_lexicon(words, kinds, counts, longest := int(sizes.max(initial=1)))
        self.lexicon = Lexicon(counts.take(), self._tags, longest=longest)
        # Forcing these apart would break up every longer word that has them.
        singles = zip(word_keys(words).tolist(), latest, sizes, strict=True)
        self._single_tags = {key: tag for key, (_, tag), size in singles if size == 1 and tag}
        self.has_single_tags = bool(self._single_tags)

    def matches(self, cells: Cells) -> list[Match]:
        return [*self.lexicon.matches(cells), *(self._phrases.matches(cells) if self._phrases else ())]

    def single_tags(self, words: Iterable[str]) -> dict[str, str]:
        """Return the tags of those that are entries of one character."""
        distinct = list(set(words))
        keys = zip(distinct, word_keys(self._variants.cells(Cells.of_text(distinct))).tolist(), strict=True)
        return {word: self._single_tags[key] for word, key in keys if key in self._single_tags}

    def words(
        self,
        matches: list[Match],
        cells: Cells,
        text: str,
        given: dict[int, int],
        cuts: set[int],
        in_known_word: NDArray[np.bool_],
    ) -> Iterator[tuple[int, int, str | None]]:
        """Return the first cell, the end and the tag of the matches that hold: from the left, and the longest first.

        Unless it is one of the `given` words (each an end, by its first cell), none overlaps one, crosses the start of
        a cell in `cuts`, or starts or ends within a Latin word, a number or a known word.
        """
        taken = {cell for first, end in given.items() for cell in range(first, end)}
        starts, gaps, edges = cells.starts(), cells.gaps(), {*first_tokens(cells.sizes()).tolist(), cells.tokens}
        unbreakable = uncuttable(cells) if self._keeps_numbers else set()

        def may_cut(cell: int) -> bool:
            if cell in edges or gaps[cell]:
                return True
            if cell in unbreakable or in_known_word[cell]:
                return False
            return not all(_is_latin(text[at]) for at in starts[cell - 1 : cell + 1])

        def is_clear(first: int, end: int) -> bool:
            return taken.isdisjoint(range(first, end)) and cuts.isdisjoint(range(first + 1, end))

        free = 0
        for first, length, kind in sorted(matches, key=lambda match: (match[0], -match[1])):
            end = first + length
            fits = first >= free and may_cut(first) and may_cut(end) and is_clear(first, end)
            if fits or given.get(first) == end:
                yield first, end, self._tags[kind] or None
                free = end


def _is_latin(character: str) -> bool:
    plain = unicodedata.normalize("NFKD", character)[0]
    return plain.isascii() and plain.isalnum()
