"""The Segmenter: it finds words and their tags by giving each grapheme cluster a label such as B-noun."""

from dataclasses import replace
from functools import partial

from shardtag.corpus.annotations import texts_of
from shardtag.corpus.cells import Cells
from shardtag.corpus.document import TAG, WORD, Document, Known
from shardtag.corpus.numbering import numbered
from shardtag.corpus.tokens import Candidate, best_candidates
from shardtag.corpus.words import WordJoiner
from shardtag.features.arrays import Labels
from shardtag.tasks.component import Annotator, Probabilities
from shardtag.tasks.explanation import Decision
from shardtag.tasks.segtag.constraints import Constraints, constrain
from shardtag.tasks.segtag.dictionary import Dictionary
from shardtag.tasks.sequence.component import SequenceComponent
from shardtag.tasks.sequence.decoder import Decoder
from shardtag.tasks.settings import Settings
from shardtag.tasks.stages import Chunk, Tables, packed


class Segmenter(SequenceComponent):
    name = "segmenter"
    writes = (WORD, TAG)

    def encode(self, gold: Document) -> Chunk:
        clusters, sizes = gold.layers[WORD].clusters()
        return {"cells": packed(clusters), "gold": self.labels.encode(sizes, *numbered(gold.layers[TAG], 0))}

    def annotator(self, tables: Tables, settings: Settings) -> Annotator:
        dictionary = Dictionary(settings.dictionary, self.labels.kinds) if settings.dictionary else None
        return TrainedSegmenter(self.decoder(tables), dictionary)


class TrainedSegmenter(Annotator):
    def __init__(self, decoder: Decoder, dictionary: Dictionary | None) -> None:
        self.decoder = decoder
        self._labels = decoder.model.labels
        self._dictionary = dictionary
        self._joiner = WordJoiner(self._labels.kinds, self._labels.closing_kinds())

    def annotate(self, document: Document) -> Document:
        document, clusters, constraints = self._prepare(document)
        labels = self.decoder.decode(clusters, constraints.masks)
        return self._words(document, clusters, constraints, labels)

    def nbest(self, document: Document, n: int) -> list[list[Candidate]]:
        document, clusters, constraints = self._prepare(document)
        paths, scores = self.decoder.nbest(clusters, constraints.masks, n)
        outputs = (self._words(document, clusters, constraints, labels).tokens() for labels in paths)
        return best_candidates(scores, outputs)

    def weigh(self, document: Document) -> tuple[Document, Probabilities]:
        """A word's probability is that of its bounds and its tag together."""
        document, clusters, constraints = self._prepare(document)
        labels = self.decoder.decode(clusters, constraints.masks)
        probabilities_at = partial(self.decoder.segment_probabilities, clusters, constraints.masks, labels)
        return self._words(document, clusters, constraints, labels), probabilities_at

    def explain(self, document: Document) -> list[list[Decision]]:
        document, clusters, constraints = self._prepare(document)
        labels = self.decoder.decode(clusters, constraints.masks)
        return self.decoder.explain(clusters, labels, [name.removesuffix("-") for name in self._labels.names])

    def _prepare(self, document: Document) -> tuple[Document, Cells, Constraints]:
        """The document as texts, their grapheme clusters, and what the labels of those must meet."""
        if document.texts is None:
            document = _as_texts(document)
        clusters = Cells.of_text(document.texts or [])
        return document, clusters, constrain(document, clusters, self.decoder.model, self._dictionary)

    def _words(self, document: Document, clusters: Cells, constraints: Constraints, labels: Labels) -> Document:
        words, tags = self._joiner.join(clusters, labels)
        segmented = Document(document.texts, {WORD: words, TAG: tags}, (), document.origin)
        return constraints.retag(segmented) if constraints.tags or constraints.dictionary else segmented


def _as_texts(document: Document) -> Document:
    """Given words become a text in which each is known to be one word."""
    texts = texts_of(document)
    slices = map(Known, *(offsets.tolist() for offsets in document.offsets()))
    known = [[next(slices) for _ in range(size)] for size in document.sizes().tolist()]
    for ours, given in zip(known, document.known, strict=False):
        ours += given
    return replace(document, texts=texts, layers={}, known=known)
