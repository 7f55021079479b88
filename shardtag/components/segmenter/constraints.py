"""What a segmenter's output must meet: known words and a dictionary's stay whole, and elsewhere the junctions hold."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shardtag.components.segmenter.dictionary import Dictionary
from shardtag.components.segmenter.phrases import Match
from shardtag.components.sequence.constraints import MaskMaker, Masks, locate_known
from shardtag.components.sequence.decoder import Decoder
from shardtag.corpus.batch import TAG, WORD, Batch
from shardtag.corpus.labels.segments import places_in, sizes_of
from shardtag.features.arrays import Integers
from shardtag.features.templates.lexicon import word_keys
from shardtag.text.cells import Cells
from shardtag.text.runs import Junction

GivenTags = dict[tuple[int, int], str]  # by a word's sentence and offset; the model need not know them


class Constraints(NamedTuple):
    masks: Masks
    tags: GivenTags
    dictionary: Dictionary | None = None  # if its entries of one character have tags to give

    def retag(self, words: Batch) -> Batch:
        """Return the words with the tags that were given, in place of the model's."""
        sentences = words.tokens()
        texts = (token.text for tokens in sentences for token in tokens)
        singles = self.dictionary.single_tags(texts) if self.dictionary else {}
        tags = [
            [self.tags.get((sentence, token.start)) or singles.get(token.text) or token.tag or "" for token in tokens]
            for sentence, tokens in enumerate(sentences)
        ]
        return words.with_layers(**{TAG: Cells.of_columns(tags)})


def constrain(
    batch: Batch, cells: Cells, junctions: Integers | None, decoder: Decoder, dictionary: Dictionary | None
) -> Constraints:
    """Return the constraints on the cells that are a batch's grapheme clusters."""
    labels = decoder.model.labels
    matches = dictionary.matches(cells) if dictionary and labels.long_kinds else []
    singles = dictionary if dictionary and dictionary.has_single_tags and labels.kinds != [""] else None
    if not batch.known and not matches:
        return Constraints(Masks(junctions), {}, singles)
    rules = _Rules(batch.with_layers(word=cells), junctions, decoder)
    known_ends: dict[int, int] = {}
    boundaries: set[int] = set()
    for _, first, end, known in locate_known(rules.clusters):
        if first < end:
            rules.force_word(first, end, known.tag)
            known_ends[first] = end
        elif first < cells.tokens:
            rules.force_boundary(first)
            boundaries.add(first)
    if dictionary and matches:
        in_known_word = np.zeros(cells.tokens, bool)
        if dictionary.keeps_known_words:
            in_known_word = _in_known_words(cells, matches, rules.masks(), decoder)
        text = "".join(batch.texts or [])
        for first, end, tag in dictionary.words(matches, cells, text, known_ends, boundaries, in_known_word):
            if rules.place_of(first) not in rules.tags:
                rules.force_word(first, end, tag)
    return Constraints(rules.masks(), rules.tags, singles)


def _in_known_words(cells: Cells, matches: list[Match], masks: Masks, decoder: Decoder) -> NDArray[np.bool_]:
    """Tell for each cluster whether the model's own segmentation has it inside a word of the lexicon.

    Only the sentences that have a match are read.
    """
    inside = np.zeros(cells.tokens, bool)
    if not decoder.model.lexicon:
        return inside
    has_match = np.zeros(cells.sentences, bool)
    has_match[np.searchsorted(np.cumsum(cells.sizes()), [match[0] for match in matches], "right")] = True
    chosen, sentences = np.repeat(has_match, cells.sizes()), cells.where(has_match)
    numbers = None if masks.numbers is None else masks.numbers[chosen]
    opens = decoder.model.labels.starts_segment[decoder.decode(sentences, Masks(numbers, masks.rows))]
    sizes = sizes_of(opens)
    is_known = decoder.model.lexicon.has(word_keys(sentences.regrouped(sizes)))
    inside[chosen] = np.repeat(is_known, sizes) & ~opens
    return inside


class _Rules:
    """The words and the boundaries that are forced on some clusters."""

    def __init__(self, clusters: Batch, junctions: Integers | None, decoder: Decoder) -> None:
        self.clusters = clusters
        self.tags: GivenTags = {}
        self._junctions = junctions
        self._model = decoder.model
        self._rules: list[tuple[int, str, str | None]] = []  # each a cluster, its places and its kind
        self._sentences = np.repeat(np.arange(len(clusters.sizes())), clusters.sizes())
        self._starts, _ = clusters.offsets()

    def place_of(self, cluster: int) -> tuple[int, int]:
        """Return a cluster's sentence and offset."""
        return int(self._sentences[cluster]), int(self._starts[cluster])

    def force_word(self, first: int, end: int, tag: str | None) -> None:
        labels, place = self._model.labels, self.place_of(first)
        if tag and tag not in labels.kinds and (tag.split() != [tag] or "/" in tag[:-1]):
            cause = f"the tag {tag[:40]!r} holds a space or a slash, so the output could not be read back"
            raise self.clusters.fault(cause, place[0])
        size = end - first
        kind = tag if tag in (labels.long_kinds if size > 1 else labels.kinds) else None
        self._rules.extend((cluster, letter, kind) for cluster, letter in enumerate(places_in(size), first))
        if tag and labels.kinds != [""] and self.tags.setdefault(place, tag) != tag:
            raise self.clusters.fault("one word is given two tags", place[0])

    def force_boundary(self, cluster: int) -> None:
        self._rules.append((cluster, "BS", None))

    def masks(self) -> Masks:
        if not self._rules:
            return Masks(self._junctions)
        numbers = self.clusters.layers[WORD].gaps()
        if self._junctions is not None:  # they give way to the rules, also just after a word
            ruled = [cluster + after for cluster, place, _ in self._rules for after in (0, place in ("E", "S"))]
            numbers = np.where(np.isin(np.arange(len(numbers)), ruled), numbers, self._junctions)
        # A dictionary's word may hold spaces.
        numbers[[cluster for cluster, place, _ in self._rules if place in ("M", "E")]] = Junction.FREE
        maker = MaskMaker(self.clusters, numbers, self._model.structure.masks, self._model.labels.having)
        for rule in self._rules:
            maker.restrict(*rule)
        return maker.masks()
