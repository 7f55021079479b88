"""The Lemmatizer: it finds each word's lemma by choosing an edit of its form."""

import itertools
from collections.abc import Iterable, Iterator

import numpy as np

from shardtag.corpus.cells import Cells
from shardtag.corpus.document import LEMMA, WORD, Document
from shardtag.corpus.edits import LOWER
from shardtag.corpus.numbering import numbered
from shardtag.decoding.search import Search
from shardtag.features.frozen import for_prediction
from shardtag.features.weights import Weights
from shardtag.tasks.choice.editing import EditModel
from shardtag.tasks.component import Annotator, Component
from shardtag.tasks.explanation import Decision
from shardtag.tasks.options import Options
from shardtag.tasks.settings import Settings
from shardtag.tasks.stages import Chunk, Stage, Tables, Train
from shardtag.tasks.ud.morphology import LAYERS, Analyser

EPOCHS = 10


def lemmas_in(gold: Document) -> Iterator[str | None]:
    """Each word's lemma, or None where the treebank gives none."""
    return (None if lemma == "_" else lemma for lemma in itertools.chain.from_iterable(gold.layers[LEMMA].column(0)))


class Lemmatizer(Component):
    """It learns from held-out analyses."""

    name = "lemmatizer"
    writes = (LEMMA,)

    def __init__(self, options: Options, edits: list[str], analyser: Analyser) -> None:
        self._model = EditModel(options, edits, LOWER, len(LAYERS))
        self._analyser = analyser

    def encode(self, gold: Document) -> Chunk:
        return self._model.encode(gold.layers[WORD], lemmas_in(gold))

    def stages(self) -> list[Stage]:
        return [Train(self.name, self._model.parts, self._searches, epochs=EPOCHS)]

    def _searches(self, weights: Weights, tables: Tables, chunks: Iterable[Chunk]) -> Iterator[Search]:
        for chunk, cells in self._analyser.held_out(tables, chunks):
            yield self._model.search(weights, cells, chunk[self.name], chunk.get("seed"))

    def annotator(self, tables: Tables, settings: Settings) -> Annotator:
        return TrainedLemmatizer(self._model, for_prediction(tables[self.name], len(self._model.parts)))


class TrainedLemmatizer(Annotator):
    def __init__(self, model: EditModel, weights: Weights) -> None:
        self._model = model
        self._weights = weights

    def annotate(self, document: Document) -> Document:
        edits = self._model.choose(self._weights, document.select(LAYERS))
        forms, numbers = numbered(document.layers[WORD], 0)
        # Each different pair of a form and an edit is worked out once.
        pairs, places = np.unique(numbers << 16 | edits, return_inverse=True)
        lemmas = Cells.of_strings([self._lemma(forms[pair >> 16], pair & 0xFFFF) for pair in pairs.tolist()])
        starts = lemmas.starts()
        ends = starts + lemmas.lengths()
        return document.with_layers(**{LEMMA: lemmas.slices(starts[places], ends[places], document.sizes())})

    def _lemma(self, form: str, edit: int) -> str:
        return " ".join((self._model.edit(edit).apply(form).strip() or form).split())

    def explain(self, document: Document) -> list[list[Decision]]:
        return document.joined_by_text(self._model.explain(self._weights, document.select(LAYERS)))
