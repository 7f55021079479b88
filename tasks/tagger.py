"""A template and a label set put together: the sequence model that tasks train and apply."""

import threading
from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

from shardtag.corpus.cells import Cells
from shardtag.corpus.errors import ShardtagError
from shardtag.corpus.segments import SegmentLabels
from shardtag.decoding import trellis
from shardtag.decoding.beam import Beam
from shardtag.decoding.beam_search import BeamSearch
from shardtag.decoding.chain import AVOIDED, FORBIDDEN, Chain
from shardtag.decoding.chain_search import ChainSearch
from shardtag.decoding.exact import Exact
from shardtag.decoding.label_moves import LabelMoves
from shardtag.decoding.search import Search
from shardtag.decoding.structure import Structure
from shardtag.decoding.viterbi import Viterbi
from shardtag.features.dropout import Dropout
from shardtag.features.extraction import Extractor, TemplateFeatures
from shardtag.features.keys import named_key
from shardtag.features.lexicon import Lexicon
from shardtag.features.source import FeatureSource
from shardtag.features.store import Store
from shardtag.features.table import Table
from shardtag.features.template import parse_template
from shardtag.tasks.examples import cells_of
from shardtag.tasks.options import UPDATES, Options
from shardtag.tasks.stages import Chunk, Tables


class Tagger:
    def __init__(
        self, options: Options, labels: SegmentLabels, columns: int = 1, salt: str = "", lexicon: Lexicon | None = None
    ) -> None:
        """Taggers with different salts can keep their weights in one table."""
        template = parse_template(options.template, columns, lexicon=True)
        self.labels, self.size = labels, len(labels.names)
        self._options, self._extractor, self._lexicon = options, Extractor(template, salt), lexicon
        self._chain_class: type[Chain] = Chain
        if options.search == "exact":
            self._chain_class = trellis.Trellis if options.order == 2 or template.pair_rules else Viterbi
        if self._chain_class is trellis.Trellis and self.size > trellis.MOST_LABELS:
            limit = f"exact search with --order 2 or B macros takes at most {trellis.MOST_LABELS}"
            raise ShardtagError(f"the data needs {self.size:,} labels, and {limit}; use --search beam")
        anywhere = np.where(labels.seen, 0, AVOIDED)
        # Mask 1 is for a token that must start a segment.
        masks = np.array([anywhere, np.where(labels.starts_segment, anywhere, FORBIDDEN)], np.int32)
        keys = np.array([named_key(f"{salt}after {name}") for name in labels.names], np.uint64)
        self.structure = Structure(len(labels.long_kinds), keys, masks, template.transitions, options.order)

    def features(self, cells: Cells) -> TemplateFeatures:
        return TemplateFeatures(self._extractor, cells, self._lexicon)

    def chain(self, weights: Store) -> Chain:
        return self._chain_class(weights, self.structure)

    def search(self, chain: Chain, cells: Cells, gold: NDArray[np.uint16], seed: int | None = None) -> Search:
        """Work for the learner. Without a seed there is no dropout."""
        features: FeatureSource = self.features(cells)
        if self._options.dropout and seed is not None:
            features = Dropout(features, self._options.dropout, seed)
        if isinstance(chain, Exact):
            return ChainSearch(chain, features, gold)
        return BeamSearch(LabelMoves(chain, features), self._options.beam, UPDATES[self._options.update], gold)

    def searches(self, weights: Store, tables: Tables, chunks: Iterable[Chunk]) -> Iterator[Search]:
        chain = self.chain(weights)
        for chunk in chunks:
            yield self.search(chain, cells_of(chunk), chunk["gold"], chunk.get("seed"))

    def decode(self, chain: Chain, cells: Cells, masks: NDArray[np.int32] | None = None) -> NDArray[np.uint16]:
        if isinstance(chain, Exact):
            return chain.decode(self.features(cells), masks)
        return Beam(LabelMoves(chain, self.features(cells), masks), self._options.beam).decode()


class TrainedTagger:
    """A tagger with its weights, which all threads share. Each gets a Chain of its own."""

    def __init__(self, tagger: Tagger, weights: Table) -> None:
        self.tagger = tagger
        self.weights = Store(weights, tagger.size)
        self._thread = threading.local()

    def decode(self, cells: Cells, masks: NDArray[np.int32] | None = None) -> NDArray[np.uint16]:
        if not hasattr(self._thread, "chain"):
            self._thread.chain = self.tagger.chain(self.weights)
        return self.tagger.decode(self._thread.chain, cells, masks)
