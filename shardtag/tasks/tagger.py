"""A template and a label set put together: the sequence model that tasks train and apply."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from shardtag.corpus.attributes import attributes_of
from shardtag.corpus.cells import Cells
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
from shardtag.errors import ShardtagError
from shardtag.features.dropout import Dropout
from shardtag.features.extraction import Extractor, TemplateFeatures
from shardtag.features.keys import named_key
from shardtag.features.lexicon import Lexicon
from shardtag.features.source import FeatureSource
from shardtag.features.store import Store
from shardtag.features.stored import StoredFeatures, hash_attributes
from shardtag.features.template import parse_template
from shardtag.tasks.examples import cells_of, chunk_of
from shardtag.tasks.explanation import filled_rules
from shardtag.tasks.limits import check_fits
from shardtag.tasks.options import UPDATES, Options
from shardtag.tasks.stages import Chunk, Tables


class Tagger:
    def __init__(
        self, options: Options, labels: SegmentLabels, columns: int = 1, salt: str = "", lexicon: Lexicon | None = None
    ) -> None:
        """Taggers with different salts can keep their weights in one table."""
        self.template = template = parse_template(options.template, columns, lexicon=True)
        self.labels, self.size = labels, len(labels.names)
        self.options, self._extractor, self.lexicon = options, Extractor(template, salt), lexicon
        self._chain_class: type[Chain] = Chain
        if options.search == "exact":
            self._chain_class = trellis.Trellis if options.order == 2 or template.pair_rules else Viterbi
        if self._chain_class is trellis.Trellis and self.size > trellis.MOST_LABELS:
            limit = f"exact search with --order 2 or B macros takes at most {trellis.MOST_LABELS}"
            raise ShardtagError(f"the data needs {self.size:,} labels, and {limit}; use --search beam")
        rows = 1 + self.size * (self._chain_class is trellis.Trellis)
        items = 2 * options.beam * (options.search == "beam")
        self._token_bytes = 4 * rows * (self.size + 7) + 64 * items + 32 * len(template.rules + template.pair_rules)
        anywhere = np.where(labels.seen, 0, AVOIDED)
        # Mask 1 is for a token that must start a segment.
        masks = np.array([anywhere, np.where(labels.starts_segment, anywhere, FORBIDDEN)], np.int32)
        keys = np.array([named_key(f"{salt}after {name}") for name in labels.names], np.uint64)
        self.structure = Structure(len(labels.long_kinds), keys, masks, template.transitions, options.order)

    def features(self, cells: Cells) -> FeatureSource:
        check_fits(cells, self._token_bytes)
        return TemplateFeatures(self._extractor, cells, self.lexicon)

    def features_in(self, chunk: Chunk) -> FeatureSource:
        return self.features(cells_of(chunk))

    def chunk_of(self, cells: Cells) -> Chunk:
        return chunk_of(cells)

    def feature_names(self, cells: Cells) -> Iterator[tuple[str, list[str], list[str]]]:
        """For each token: its text, and the names of its own features and of those that read the label before it."""
        own = len(self.template.rules)
        filled = filled_rules(self.template.rules + self.template.pair_rules, cells, self.lexicon)
        words = (word for sentence in cells.column(0) for word in sentence)
        return ((word, names[:own], names[own:]) for word, names in zip(words, filled, strict=True))

    def chain(self, weights: Store) -> Chain:
        return self._chain_class(weights, self.structure)

    def search(
        self, chain: Chain, features: FeatureSource, gold: NDArray[np.uint16], seed: int | None = None
    ) -> Search:
        """Work for the learner. Without a seed there is no dropout."""
        if self.options.dropout and seed is not None:
            features = Dropout(features, self.options.dropout, seed)
        if isinstance(chain, Exact):
            return ChainSearch(chain, features, gold)
        return BeamSearch(LabelMoves(chain, features), self.options.beam, UPDATES[self.options.update], gold)

    def searches(self, weights: Store, tables: Tables, chunks: Iterable[Chunk]) -> Iterator[Search]:
        chain = self.chain(weights)
        for chunk in chunks:
            yield self.search(chain, self.features_in(chunk), chunk["gold"], chunk.get("seed"))

    def decode(self, chain: Chain, cells: Cells, masks: NDArray[np.int32] | None = None) -> NDArray[np.uint16]:
        if isinstance(chain, Exact):
            return chain.decode(self.features(cells), masks)
        return Beam(LabelMoves(chain, self.features(cells), masks), self.options.beam).decode()


class ReadyMadeTagger(Tagger):
    """For tokens whose cell holds their features. Only the label transitions are ours."""

    def __init__(self, options: Options, labels: SegmentLabels) -> None:
        super().__init__(replace(options, template="B"), labels)

    def features(self, cells: Cells) -> FeatureSource:
        return self.features_in(self.chunk_of(cells))

    def features_in(self, chunk: Chunk) -> FeatureSource:
        return StoredFeatures(chunk["sizes"], chunk["counts"], chunk["keys"], chunk["values"])

    def chunk_of(self, cells: Cells) -> Chunk:
        check_fits(cells, self._token_bytes)
        return hash_attributes(cells)

    def feature_names(self, cells: Cells) -> Iterator[tuple[str, list[str], list[str]]]:
        places = (place for size in cells.sizes().tolist() for place in range(1, size + 1))
        for token, place in enumerate(places):
            names = [name if value == 1 else f"{name} = {value:g}" for name, value in attributes_of(cells, token)]
            yield f"token {place}", names, []
