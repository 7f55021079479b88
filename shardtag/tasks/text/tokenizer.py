"""The Tokenizer: it joins a text's pieces into tokens, as its corpus had them. Its sentences are the paragraphs."""

import itertools
from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

from shardtag.corpus.cells import Cells
from shardtag.corpus.document import SPACE, TOKEN, WORD, Document
from shardtag.corpus.packing import unpack_sentences
from shardtag.corpus.segments import SegmentLabels
from shardtag.corpus.spacing import typed, typed_spaces
from shardtag.decoding.search import Search
from shardtag.features.lexicon import LEXICON_FOLDS, Lexicon, count_lexicon
from shardtag.features.store import Store
from shardtag.features.tally import Tally
from shardtag.tasks.component import Annotator, Component
from shardtag.tasks.explanation import Decision
from shardtag.tasks.label_set import Cutting
from shardtag.tasks.options import Options
from shardtag.tasks.sequence.decoder import Decoder
from shardtag.tasks.sequence.model import SequenceModel
from shardtag.tasks.settings import Settings
from shardtag.tasks.stages import Chunk, Gather, Stage, Tables, Train, packed
from shardtag.tasks.text.gold import paragraph_sizes
from shardtag.tasks.text.pieces import COLUMNS, Pieces, divided, sizes_of

LABELS = SegmentLabels(["B-", "M-", "E-", "S-"])
EPOCHS = 12


def _doubtful(pieces: Pieces, cutting: Cutting) -> tuple[NDArray[np.intp], Cells]:
    """The pieces that may be joined, and their cells. Unless tokens have spaces, a piece between two spaces is none."""
    opens = pieces.opens_paragraph if cutting.spaced else pieces.opens_paragraph | pieces.after_space
    chosen = np.flatnonzero(~(opens & np.roll(opens, -1)))
    cells = pieces.cells(chosen, sizes_of(opens[chosen]))
    # The lexicon matches only cells that touch, as packed ones do.
    return chosen, unpack_sentences(packed(cells)) if cutting.spaced and len(chosen) else cells


class Tokenizer(Component):
    """If no token of the corpus has several pieces, there is nothing to learn."""

    name = "tokenizer"
    writes = (WORD,)

    def __init__(self, options: Options, cutting: Cutting) -> None:
        self._options = options
        self._cutting = cutting

    def encode(self, gold: Document) -> Chunk:
        if not self._cutting.joins:
            return {}
        tokens, spaces = (gold.layers[layer].column(0) for layer in (TOKEN, SPACE))
        # Some corpora have a space after every token, and nobody types so.
        for number in range(1, len(spaces), 2):
            if all(spaces[number]):
                spaces[number][:-1] = typed_spaces(tokens[number])[:-1]
        document = typed(gold.with_layers(**{SPACE: Cells.of_columns(spaces)}), paragraph_sizes(spaces))
        assert document.texts is not None and document.division
        pieces = Pieces(document.texts, False)
        chosen, cells = _doubtful(pieces, self._cutting)
        opens = np.isin(pieces.starts[chosen], document.division.starts)
        opens[np.cumsum(cells.sizes(), dtype=np.int64) - cells.sizes()] = True
        sizes = sizes_of(opens).astype(np.uint32)
        return {"cells": packed(cells), "gold": LABELS.encode(sizes, [""], np.zeros(len(sizes), np.intp))}

    def stages(self) -> list[Stage]:
        if not self._cutting.joins:
            return []
        counted = ["longer", *map(str, range(LEXICON_FOLDS))]
        lexicon = Gather("lexicon", counted, self._count_tokens, bytes_per_token=4)
        return [lexicon, Train(self.name, LABELS.names, self._searches, epochs=EPOCHS)]

    def _filled(self, chunks: Iterable[Chunk]) -> Iterator[Chunk]:
        return (chunk for chunk in chunks if len(chunk[self.name]["gold"]))

    def _count_tokens(self, tables: Tables, chunks: Iterable[Chunk]) -> Tally:
        counts = Tally()
        for arrays in (chunk[self.name] for chunk in self._filled(chunks)):
            count_lexicon(unpack_sentences(arrays["cells"]), LABELS.closing_kinds()[arrays["gold"]], counts)
        return counts

    def _searches(self, weights: Store, tables: Tables, chunks: Iterable[Chunk]) -> Iterator[Search]:
        model = self._model(tables, held_out=True)
        chain = model.chain(weights)
        for chunk in self._filled(chunks):
            arrays = chunk[self.name]
            yield model.search(chain, model.features_in(arrays), arrays["gold"], chunk.get("seed"))

    def _model(self, tables: Tables, held_out: bool) -> SequenceModel:
        return SequenceModel(self._options, LABELS, COLUMNS, lexicon=Lexicon(tables["lexicon"], [""], held_out))

    def annotator(self, tables: Tables, settings: Settings) -> Annotator:
        decoder = Decoder(self._model(tables, held_out=False), tables[self.name]) if self._cutting.joins else None
        return TrainedTokenizer(decoder, self._cutting)


class TrainedTokenizer(Annotator):
    """Words that are given stay as they are."""

    def __init__(self, decoder: Decoder | None, cutting: Cutting) -> None:
        self._decoder = decoder
        self._cutting = cutting

    def annotate(self, document: Document) -> Document:
        if document.texts is None:
            return document
        pieces = Pieces(document.texts, self._cutting.by_character)
        opens = np.ones(len(pieces.starts), bool)
        if self._decoder:
            chosen, cells = _doubtful(pieces, self._cutting)
            opens[chosen] = LABELS.starts_segment[self._decoder.decode(cells)]
        starts, ends = pieces.starts[opens], pieces.ends[np.roll(opens, -1)]
        return divided(document, pieces.text, starts, ends, pieces.opens_paragraph[opens])

    def explain(self, document: Document) -> list[list[Decision]]:
        if document.texts is None or not self._decoder:
            return [[] for _ in document.texts or document.sizes()]
        pieces = Pieces(document.texts, self._cutting.by_character)
        chosen, cells = _doubtful(pieces, self._cutting)
        names = [{"B": "begins", "M": "within", "E": "ends", "S": "alone"}[name[0]] for name in LABELS.names]
        decisions = itertools.chain.from_iterable(self._decoder.explain(cells, self._decoder.decode(cells), names))
        counts = np.diff(np.searchsorted(pieces.starts[chosen], pieces.text_starts))
        return [list(itertools.islice(decisions, count)) for count in counts.tolist()]
