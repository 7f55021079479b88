"""A template and a label set put together: the sequence model that tasks train and apply."""

import threading
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from shardtag.corpus.cells import Cells
from shardtag.corpus.errors import ShardtagError
from shardtag.corpus.segments import SegmentLabels
from shardtag.decoding.chain import AVOIDED, FORBIDDEN, Chain
from shardtag.decoding.viterbi import Viterbi
from shardtag.features.extraction import Extractor, TemplateFeatures
from shardtag.features.keys import named_key
from shardtag.features.store import Store
from shardtag.features.table import Table
from shardtag.features.template import parse_template
from shardtag.tasks.options import Options

MAX_LABELS = 10_000


class Tagger:
    def __init__(self, options: Options, seen_labels: Iterable[str]) -> None:
        template = parse_template(options.template)
        self.labels = SegmentLabels(seen_labels)
        self.size = len(self.labels.names)
        if self.size > MAX_LABELS:
            raise ShardtagError(
                f"the data needs {self.size:,} labels, and the limit is {MAX_LABELS:,}; is the --format right?"
            )
        self.extractor = Extractor(template)
        names = self.labels.names if template.transitions else []
        self.transition_keys = np.array([named_key(f"after {name}") for name in names], np.uint64)
        anywhere = np.where(self.labels.seen, 0, AVOIDED)
        # Mask 1 is for a token that must start a segment.
        self.masks = np.array([anywhere, np.where(self.labels.starts_segment, anywhere, FORBIDDEN)], np.int32)

    def features(self, cells: Cells) -> TemplateFeatures:
        return TemplateFeatures(self.extractor, cells)

    def decoder(self, weights: Store) -> Chain:
        return Viterbi(weights, len(self.labels.long_kinds), self.transition_keys, self.masks)


class TrainedTagger:
    """A tagger with its weights, which all threads share. Each gets a decoder of its own."""

    def __init__(self, tagger: Tagger, weights: Table) -> None:
        self.tagger = tagger
        self.weights = Store(weights, tagger.size)
        self._thread = threading.local()

    def decode(self, cells: Cells, masks: NDArray[np.int32] | None = None) -> NDArray[np.uint16]:
        if not hasattr(self._thread, "decoder"):
            self._thread.decoder = self.tagger.decoder(self.weights)
        decoder: Chain = self._thread.decoder
        return decoder.decode(self.tagger.features(cells), masks)
