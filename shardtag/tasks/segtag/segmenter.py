"""The Segmenter: it finds words and their tags by giving each grapheme cluster a label such as B-noun."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from shardtag.corpus.cells import Cells
from shardtag.corpus.document import TAG, WORD, Document, Known
from shardtag.corpus.numbering import numbered
from shardtag.corpus.packing import unpack_sentences
from shardtag.corpus.segments import SegmentLabels
from shardtag.corpus.tokens import Candidate, best_candidates
from shardtag.corpus.words import WordJoiner
from shardtag.decoding.search import Search
from shardtag.features.arrays import Floats, Labels
from shardtag.features.lexicon import LEXICON_FOLDS, Lexicon, count_lexicon
from shardtag.features.store import Store
from shardtag.features.tally import Tally
from shardtag.tasks.component import Annotator, Component, Probabilities
from shardtag.tasks.explanation import Decision
from shardtag.tasks.options import Options
from shardtag.tasks.segtag.constraints import Constraints, constrain
from shardtag.tasks.segtag.dictionary import Dictionary
from shardtag.tasks.sequence.decoder import Decoder
from shardtag.tasks.sequence.model import SequenceModel
from shardtag.tasks.settings import Settings
from shardtag.tasks.stages import Chunk, Gather, Stage, Tables, Train, packed


class Segmenter(Component):
    """If its template reads a lexicon, it first gathers one: the corpus's words, with their tags."""

    name = "segmenter"
    writes = (WORD, TAG)

    def __init__(self, options: Options, labels: SegmentLabels) -> None:
        self._options = options
        self._labels = labels
        self._learning_model: SequenceModel | None = None

    def encode(self, gold: Document) -> Chunk:
        clusters, sizes = gold.layers[WORD].clusters()
        return {"cells": packed(clusters), "gold": self._labels.encode(sizes, *numbered(gold.layers[TAG], 0))}

    def stages(self) -> list[Stage]:
        train = Train("tagger", self._labels.names, self._searches)
        if not SequenceModel(self._options, self._labels).template.reads_lexicon:
            return [train]
        counted = ["longer", *(f"{fold} {kind}" for kind in self._labels.kinds for fold in range(LEXICON_FOLDS))]
        return [Gather("lexicon", counted, self._count_words, bytes_per_token=4), train]

    def _count_words(self, tables: Tables, chunks: Iterable[Chunk]) -> Tally:
        counts = Tally()
        kinds = self._labels.closing_kinds()
        for chunk in chunks:
            arrays = chunk[self.name]
            count_lexicon(unpack_sentences(arrays["cells"]), kinds[arrays["gold"]], counts)
        return counts

    def _searches(self, weights: Store, tables: Tables, chunks: Iterable[Chunk]) -> Iterator[Search]:
        # A process may map many shards, and all have the same lexicon.
        model = self._learning_model = self._learning_model or self._model(tables, held_out=True)
        chain = model.chain(weights)
        for chunk in chunks:
            arrays = chunk[self.name]
            yield model.search(chain, model.features_in(arrays), arrays["gold"], chunk.get("seed"))

    def _model(self, tables: Tables, held_out: bool) -> SequenceModel:
        lexicon = Lexicon(tables["lexicon"], self._labels.kinds, held_out) if "lexicon" in tables else None
        return SequenceModel(self._options, self._labels, lexicon=lexicon)

    def annotator(self, tables: Tables, settings: Settings) -> Annotator:
        dictionary = Dictionary(settings.dictionary, self._labels.kinds) if settings.dictionary else None
        return TrainedSegmenter(Decoder(self._model(tables, held_out=False), tables["tagger"]), dictionary)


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
        firsts = np.flatnonzero(self._labels.starts_segment[labels])

        def probabilities_at(temperature: float) -> Floats:
            marginals, onward = self.decoder.posterior(clusters, constraints.masks, labels, temperature)
            onward[firsts] = marginals[firsts, labels[firsts]]
            return np.multiply.reduceat(onward, firsts)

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
    texts = list(map(" ".join, document.layers[WORD].column(0)))
    slices = map(Known, *(offsets.tolist() for offsets in document.offsets()))
    known = [[next(slices) for _ in range(size)] for size in document.sizes().tolist()]
    for ours, given in zip(known, document.known, strict=False):
        ours += given
    return replace(document, texts=texts, layers={}, known=known)
