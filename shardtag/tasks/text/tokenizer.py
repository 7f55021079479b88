"""The Tokenizer: it joins a text's pieces into tokens, as its corpus had them. Its sentences are the paragraphs."""

import itertools

import numpy as np
from numpy.typing import NDArray

from shardtag.corpus.cells import Cells
from shardtag.corpus.document import SPACE, TOKEN, WORD, Document
from shardtag.corpus.segments import SegmentLabels, first_tokens, sizes_of
from shardtag.corpus.spacing import typed, typed_spaces
from shardtag.tasks.component import Annotator
from shardtag.tasks.explanation import Decision
from shardtag.tasks.label_set import Cutting
from shardtag.tasks.options import Options
from shardtag.tasks.sequence.component import SequenceComponent
from shardtag.tasks.sequence.decoder import Decoder
from shardtag.tasks.settings import Settings
from shardtag.tasks.stages import Chunk, Stage, Tables, packed, touching
from shardtag.tasks.text.gold import paragraph_sizes
from shardtag.tasks.text.pieces import COLUMNS, Pieces, divided

LABELS = SegmentLabels(["B-", "M-", "E-", "S-"])


def _doubtful(pieces: Pieces, cutting: Cutting) -> tuple[NDArray[np.intp], Cells]:
    """The pieces that may be joined, and their cells. Unless tokens have spaces, a piece between two spaces is none."""
    opens = pieces.opens_paragraph if cutting.spaced else pieces.opens_paragraph | pieces.after_space
    chosen = np.flatnonzero(~(opens & np.roll(opens, -1)))
    cells = pieces.cells(chosen, sizes_of(opens[chosen]))
    return chosen, touching(cells) if cutting.spaced else cells


class Tokenizer(SequenceComponent):
    """If no token of the corpus has several pieces, there is nothing to learn."""

    name = weights_name = "tokenizer"
    lexicon_name = "tokens"
    epochs = 12
    writes = (WORD,)

    def __init__(self, options: Options, cutting: Cutting) -> None:
        super().__init__(options, LABELS, COLUMNS)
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
        opens[first_tokens(cells.sizes())] = True
        sizes = sizes_of(opens).astype(np.uint32)
        return {"cells": packed(cells), "gold": LABELS.encode(sizes, [""], np.zeros(len(sizes), np.intp))}

    def stages(self) -> list[Stage]:
        return super().stages() if self._cutting.joins else []

    def annotator(self, tables: Tables, settings: Settings) -> Annotator:
        return TrainedTokenizer(self.decoder(tables) if self._cutting.joins else None, self._cutting)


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
