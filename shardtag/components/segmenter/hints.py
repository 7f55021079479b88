"""Word lists as evidence for a trained segmenter: their entries join the lexicon of the training data.

A general list, such as jieba's, follows another standard. Many of its entries are two words in the corpus's, and the
model would trust them as it does its own. So of such a list, only short entries that the model reads as one word join.
"""

import logging
from collections.abc import Collection, Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from shardtag.components.hints import fused_entries
from shardtag.components.list_reader import ListReader
from shardtag.components.sequence.constraints import Masks
from shardtag.components.sequence.decoder import Decoder
from shardtag.corpus.labels.segments import first_tokens
from shardtag.corpus.resources.class_files import WordClasses
from shardtag.corpus.resources.word_lists import Entry, Listed, WordList, latest
from shardtag.features.templates.lexicon import Lexicon, word_keys
from shardtag.text.cells import Cells
from shardtag.text.folding.folding import Folding
from shardtag.text.folding.variants import Variants
from shardtag.text.runs import Junction

LONGEST_GENERAL = 3  # clusters; longer entries of a general list are mostly phrases

log = logging.getLogger(__name__)


class WordListReader(ListReader):
    """It reads entries as a segmenter's words, and folds their variant characters as the segmenter does."""

    def __init__(self, tags: Collection[str], folding: Folding | None, variants: Variants) -> None:
        super().__init__(tags, folding)
        self._variants = variants

    def entries(self, words: WordList) -> list[Listed]:
        return words.words(self.tags)

    def folded_entries(self, words: WordList) -> list[Listed]:
        entries = self.folded(self.entries(words))
        folded = self._folded(word for word, _ in entries)
        return [(word, tag) for word, (_, tag) in zip(folded, entries, strict=False)]

    def hints(self, lists: Sequence[WordList]) -> list[Entry]:
        return latest(entry for each in lists for entry in self.folded_entries(each.without_phrases()))

    def stored_hints(self, hints: list[Entry]) -> dict[str, list[Entry]]:
        return {"hints": hints, "fused_hints": fused_entries(hints)}

    def classes(self, file: WordClasses) -> WordClasses:
        """Fold the words. Of two that are folded alike, the commoner keeps its classes."""
        classes: dict[str, str] = {}
        for word, each in zip(self._folded(file.classes), file.classes.values(), strict=True):
            classes.setdefault(word, each)
        return file._replace(classes=classes)

    def _folded(self, words: Iterable[str]) -> list[str]:
        return self._variants.text("\n".join(words)).split("\n")


def trusted(general: list[Entry], decoder: Decoder, lexicon: Lexicon) -> list[Entry]:
    """Return the entries of a general list that join the lexicon, with the model's own tags for them."""
    clusters = Cells.of_text([word for word, _ in general])
    chosen = _are_new(clusters, lexicon) & (clusters.sizes() <= LONGEST_GENERAL)
    guesses = _tags_alone(clusters.where(chosen), decoder, whole=False)
    numbers = np.flatnonzero(chosen)[guesses >= 0].tolist()
    taken = f"{len(numbers):,} of its {len(general):,} entries are taken as hints"
    log.info("this is a general word list, so %s; put your own words in a separate list", taken)
    kinds = decoder.model.labels.kinds
    return [(general[n][0], kinds[tag]) for n, tag in zip(numbers, guesses[guesses >= 0].tolist(), strict=True)]


def with_model_tags(entries: list[Entry], decoder: Decoder, lexicon: Lexicon) -> list[Entry]:
    """Return the entries with tags that the model has. A new word without one gets the model's guess."""
    labels = decoder.model.labels
    clusters = Cells.of_text([word for word, _ in entries])
    new = _are_new(clusters, lexicon)
    guesses = np.full(len(entries), -1)
    guesses[new] = _tags_alone(clusters.where(new), decoder, whole=bool(labels.long_kinds))
    return [
        (word, tag if tag and tag in labels.long_kinds else labels.kinds[guess] if guess >= 0 else "")
        for (word, tag), guess in zip(entries, guesses.tolist(), strict=True)
    ]


def _are_new(words: Cells, lexicon: Lexicon) -> NDArray[np.bool_]:
    return ~lexicon.has(word_keys(words)) & (words.sizes() > 1)


def _tags_alone(words: Cells, decoder: Decoder, whole: bool) -> NDArray[np.int32]:
    """Return the number of the tag that each word gets as a sentence, or -1 if it is cut. `whole` forbids that."""
    firsts = first_tokens(words.sizes())
    junctions = np.full(words.tokens, Junction.JOINED if whole else Junction.FREE, np.int32)
    junctions[firsts] = Junction.FREE
    closing = decoder.model.labels.closing_kinds()[decoder.decode(words, Masks(junctions))]
    lasts = firsts + words.sizes() - 1
    words_found = np.diff(np.cumsum(closing >= 0)[lasts], prepend=0)
    return np.where(words_found == 1, closing[lasts], -1)
