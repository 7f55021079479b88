"""What a segmenter's output must meet: known words and a dictionary's stay whole, and elsewhere the junctions hold."""

from typing import NamedTuple

import numpy as np

from shardtag.corpus.cells import Cells
from shardtag.corpus.document import TAG, Document
from shardtag.corpus.segments import places_in
from shardtag.features.arrays import Integers
from shardtag.tasks.segtag.dictionary import Dictionary
from shardtag.tasks.sequence.constraints import MaskMaker, Masks, locate_known
from shardtag.tasks.sequence.model import SequenceModel

GivenTags = dict[tuple[int, int], str]  # by a word's sentence and offset; the model need not know them


class Constraints(NamedTuple):
    masks: Masks
    tags: GivenTags
    dictionary: Dictionary | None = None  # if its entries of one character have tags to give

    def retag(self, words: Document) -> Document:
        """The words with the tags that were given, in place of the model's."""
        sentences = words.tokens()
        texts = (token.text for tokens in sentences for token in tokens)
        singles = self.dictionary.single_tags(texts) if self.dictionary else {}
        tags = [
            [self.tags.get((sentence, token.start)) or singles.get(token.text) or token.tag or "" for token in tokens]
            for sentence, tokens in enumerate(sentences)
        ]
        return words.with_layers(**{TAG: Cells.of_columns(tags)})


def constrain(
    document: Document, cells: Cells, junctions: Integers | None, model: SequenceModel, dictionary: Dictionary | None
) -> Constraints:
    """The constraints on the cells that are a document's grapheme clusters."""
    if not document.known and not dictionary:
        return Constraints(Masks(junctions), {})
    clusters = document.with_layers(word=cells)
    labels = model.labels
    tagged = labels.kinds != [""]
    rules: list[tuple[int, str, str | None]] = []  # each a cluster, its places and its kind
    starts, _ = clusters.offsets()
    places = list(zip(np.repeat(np.arange(cells.sentences), cells.sizes()).tolist(), starts.tolist(), strict=True))
    tags: GivenTags = {}

    def force_word(first: int, end: int, tag: str | None) -> None:
        if tag and tag not in labels.kinds and (tag.split() != [tag] or "/" in tag[:-1]):
            cause = f"the tag {tag[:40]!r} holds a space or a slash, so the output could not be read back"
            raise clusters.fault(cause, places[first][0])
        size = end - first
        kind = tag if tag in (labels.long_kinds if size > 1 else labels.kinds) else None
        rules.extend((cluster, place, kind) for cluster, place in enumerate(places_in(size), first))
        if tagged and tag and tags.setdefault(places[first], tag) != tag:
            raise clusters.fault("one word is given two tags", places[first][0])

    known_ends: dict[int, int] = {}
    boundaries: set[int] = set()
    for _, first, end, known in locate_known(clusters):
        if first < end:
            force_word(first, end, known.tag)
            known_ends[first] = end
        elif first < cells.tokens:
            rules.append((first, "BS", None))
            boundaries.add(first)
    if dictionary and labels.long_kinds:
        for first, end, tag in dictionary.words(cells, "".join(clusters.texts or []), known_ends, boundaries):
            if places[first] not in tags:
                force_word(first, end, tag)
    numbers = cells.gaps()
    if junctions is not None:  # they give way to the rules, also just after a word
        ruled = [cluster + after for cluster, place, _ in rules for after in (0, place in ("E", "S"))]
        numbers = np.where(np.isin(np.arange(cells.tokens), ruled), numbers, junctions)
    maker = MaskMaker(clusters, numbers, model.structure.masks, labels.having)
    for rule in rules:
        maker.restrict(*rule)
    return Constraints(maker.masks(), tags, dictionary if tagged else None)
