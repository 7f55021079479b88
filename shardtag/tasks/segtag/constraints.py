"""What a segmenter's output must meet: whitespace ends a word, and known words and a dictionary's stay whole."""

from typing import NamedTuple

import numpy as np

from shardtag.corpus.cells import Cells
from shardtag.corpus.document import TAG, Document
from shardtag.corpus.segments import places_in
from shardtag.tasks.segtag.dictionary import Dictionary
from shardtag.tasks.sequence.constraints import FREE, MaskMaker, Masks, locate_known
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


NONE = Constraints(FREE, {})


def constrain(document: Document, cells: Cells, model: SequenceModel, dictionary: Dictionary | None) -> Constraints:
    """The constraints on the cells that are a document's grapheme clusters."""
    if not document.known and not dictionary:
        return NONE if cells.tokens == cells.characters else Constraints(Masks(cells.gaps()), {})
    clusters = document.with_layers(word=cells)
    labels = model.labels
    tagged = labels.kinds != [""]
    maker = MaskMaker(clusters, cells.gaps(), model.structure.masks, labels.having)
    starts, _ = clusters.offsets()
    places = list(zip(np.repeat(np.arange(cells.sentences), cells.sizes()).tolist(), starts.tolist(), strict=True))
    tags: GivenTags = {}

    def force_word(first: int, end: int, tag: str | None) -> None:
        if tag and tag not in labels.kinds and (tag.split() != [tag] or "/" in tag[:-1]):
            cause = f"the tag {tag[:40]!r} holds a space or a slash, so the output could not be read back"
            raise clusters.fault(cause, places[first][0])
        size = end - first
        kind = tag if tag in (labels.long_kinds if size > 1 else labels.kinds) else None
        for cluster, place in enumerate(places_in(size), first):
            maker.restrict(cluster, place, kind)
        if tagged and tag and tags.setdefault(places[first], tag) != tag:
            raise clusters.fault("one word is given two tags", places[first][0])

    known_ends: dict[int, int] = {}
    boundaries: set[int] = set()
    for _, first, end, known in locate_known(clusters):
        if first < end:
            force_word(first, end, known.tag)
            known_ends[first] = end
        elif first < cells.tokens:
            maker.restrict(first, "BS", None)
            boundaries.add(first)
    if dictionary and labels.long_kinds:
        for first, end, tag in dictionary.words(cells, "".join(clusters.texts or []), known_ends, boundaries):
            if places[first] not in tags:
                force_word(first, end, tag)
    return Constraints(maker.masks(), tags, dictionary if tagged else None)
