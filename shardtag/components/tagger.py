"""The Tagger: it gives each token a label, which may be a tag or a place in a span."""

import re
from collections.abc import Sequence
from functools import partial

import numpy as np
from numpy.typing import NDArray

from shardtag.caching import cached_property
from shardtag.components.component import WHOLE, Annotator, Marginals, Thresholded
from shardtag.components.context import with_training_context
from shardtag.components.explanation import Decision
from shardtag.components.label_set import Calibration, LabelSet
from shardtag.components.list_reader import ListReader
from shardtag.components.sequence.component import SequenceComponent
from shardtag.components.sequence.constraints import MaskMaker, Masks, known_tags
from shardtag.components.sequence.decoder import Decoder
from shardtag.components.sequence.model import ReadyMadeModel, SequenceModel
from shardtag.components.sequence.threshold import SpanChooser, span_marginals
from shardtag.components.stages import Chunk, Tables
from shardtag.corpus.batch import FEATURES, TAG, Batch, column_layers
from shardtag.corpus.labels.schemes import Scheme
from shardtag.corpus.labels.segments import SegmentLabels
from shardtag.corpus.lines import after_line_breaks
from shardtag.corpus.tokens import Candidate, best_candidates
from shardtag.features.arrays import Floats, Labels
from shardtag.features.lists.resources import Resources
from shardtag.features.templates.context import with_context
from shardtag.text.cells import Cells
from shardtag.text.runs import Junction


def input_layers(inventory: LabelSet) -> tuple[str, ...]:
    """Return the layers that a tagger reads: words, several columns, or ready-made features."""
    return (FEATURES,) if inventory.format == "features" else column_layers(inventory.columns or 1)


class Tagger(SequenceComponent):
    """A subclass collects the labels."""

    name = "tagger"
    writes = (TAG,)
    sections = (WHOLE,)
    reads_lexicon = False

    @property
    def reads(self) -> tuple[str, ...]:
        return input_layers(self.inventory)

    @cached_property
    def scheme(self) -> Scheme:
        found = self.inventory
        return Scheme(found.scheme or "tags", found.labels, found.spelling, found.unannotated or ())

    @property
    def labels(self) -> SegmentLabels:
        return self.scheme.segment_labels

    def allowed(self, number: int) -> NDArray[np.bool_]:
        return self.scheme.allowed(number)

    def new_model(self, resources: Resources) -> SequenceModel:
        if self.reads == (FEATURES,):
            return ReadyMadeModel(self.options, self.labels)
        return SequenceModel(self.options, resources, self.labels, len(self.reads))

    @property
    def list_reader(self) -> ListReader:
        return self._reader_for(self.inventory.labels)

    def encode(self, gold: Batch) -> Chunk:
        cells = gold.select(self.reads)
        if self.reads_context:
            cells = with_training_context(cells, gold.sentence_documents())
        return {**self.model.encode(cells), "gold": self.scheme.encode(gold)}

    def annotator(self, tables: Tables) -> Annotator:
        lists = self.context.settings.hints
        hints = self._reader_for(self.scheme.names).hints(lists) if lists else ()
        return TrainedTagger(self.decoder(tables, hints), self.scheme, self.reads)

    def _reader_for(self, labels: Sequence[str]) -> ListReader:
        """Return a reader for which an entry's type is a label, or a span's type at either end of its labels."""
        types = (re.sub(r"^.[-_]|[-_].$", "", label, count=1) for label in labels)
        return ListReader({*labels, *types}, self.context.folding)


class TrainedTagger(Annotator):
    def __init__(self, decoder: Decoder, scheme: Scheme, reads: tuple[str, ...]) -> None:
        self.decoder = decoder
        self._scheme = scheme
        self._reads = reads
        self._reads_context = decoder.model.template.reads_context
        self._names = Cells.of_strings(scheme.names)

    def annotate(self, batch: Batch) -> Batch:
        return self._tagged(batch, self.decoder.decode(self._input(batch), self._masks(batch)))

    def nbest(self, batch: Batch, n: int) -> list[list[Candidate]]:
        paths, scores = self.decoder.nbest(self._input(batch), self._masks(batch), n)
        return best_candidates(scores, (self._tagged(batch, labels).tokens() for labels in paths))

    def marginals(self, batch: Batch) -> tuple[Batch, Marginals]:
        """A token's probability is that of all the labels that are written as its own is."""
        cells = self._input(batch)
        masks = self._masks(batch)
        labels = self.decoder.decode(cells, masks)
        _, spellings = np.unique(self._scheme.names[: self.decoder.model.size], return_inverse=True)

        def probabilities_at(temperature: float) -> Floats:
            marginals, _ = self.decoder.posterior(cells, masks, labels, temperature)
            is_alike = spellings == spellings[labels, None]
            totals = marginals.sum(1, np.float64, where=is_alike)  # nested, these calls take mypy half a minute
            return np.asarray(totals)

        return self._tagged(batch, labels), probabilities_at

    def thresholded(self, batch: Batch, calibration: Calibration) -> Thresholded:
        cells = self._input(batch)
        masks = self._masks(batch)
        best = self.decoder.decode(cells, masks)
        marginals = span_marginals(self.decoder, cells, masks, best, calibration.temperature)
        chooser = SpanChooser(
            batch, self._scheme.segment_labels, masks, best, marginals, calibration, self._reads_context
        )
        return partial(chooser.answers, partial(self._tagged, batch))

    def explain(self, batch: Batch) -> list[list[Decision]]:
        cells = self._input(batch)
        labels = self.decoder.decode(cells, self._masks(batch))
        return self.decoder.explain(cells, labels, self._scheme.names[: self.decoder.model.size])

    def _input(self, batch: Batch) -> Cells:
        cells = batch.select(self._reads)
        return with_context(cells, batch.sentence_documents()) if self._reads_context else cells

    def _tagged(self, batch: Batch, labels: Labels) -> Batch:
        tokens = batch.layers[self._reads[0]]
        return batch.with_layers(tag=tokens.labelled(self._names, self._scheme.decode(labels, tokens)))

    def _masks(self, batch: Batch) -> Masks:
        """Return the masks that force the known labels, and that end any span at the end of a line."""
        opens_line = after_line_breaks(batch) if self._scheme.spans else None
        numbers = None if opens_line is None else opens_line * np.int32(Junction.CUT)
        if not batch.known:
            return Masks(numbers)
        free = np.zeros(batch.sizes().sum(), np.int32) if numbers is None else numbers
        maker = MaskMaker(batch, free, self.decoder.model.structure.masks, self._scheme.written_as)
        for token, tag in known_tags(batch, self._scheme.names):
            maker.restrict(token, tag)
        return maker.masks()
