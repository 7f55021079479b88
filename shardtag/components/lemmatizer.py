"""The Lemmatizer: it finds each word's lemma by choosing an edit of its form."""

import itertools
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from shardtag.caching import cached_property
from shardtag.components.choice.component import ChoiceComponent
from shardtag.components.choice.editing import EditModel, collect_edits, count_edits
from shardtag.components.component import Annotator
from shardtag.components.explanation import Decision
from shardtag.components.label_set import LabelSet
from shardtag.components.list_reader import ListReader
from shardtag.components.morphology import LAYERS
from shardtag.components.stages import Chunk, Tables
from shardtag.components.tokenizer.conventions import form_hash
from shardtag.corpus.batch import LEMMA, WORD, Batch
from shardtag.corpus.labels.segments import LabelCounts
from shardtag.corpus.stats import CorpusStats
from shardtag.features.arrays import Labels
from shardtag.features.weights.weights import Weights
from shardtag.text.cells import Cells
from shardtag.text.edits import LOWER
from shardtag.text.numbering import numbered

MOST_KNOWN = 50_000  # lemmas
KNOWN_BONUS, LISTED_BONUS = 1.0, 2.0  # training asks for a margin of 1
REMEMBERED = 1 << 16  # pairs of a form and an edit


def _lemmas_in(gold: Batch) -> Iterator[str | None]:
    """Yield each word's lemma, or None where the treebank gives none."""
    return (None if lemma == "_" else lemma for lemma in itertools.chain.from_iterable(gold.layers[LEMMA].column(0)))


class Lemmatizer(ChoiceComponent):
    """It learns from held-out analyses."""

    name = "lemmatizer"
    writes = learns_from = (LEMMA,)
    sections = ("lemmatizer",)
    columns = len(LAYERS)
    max_epochs = 10

    def count(self, gold: Batch) -> LabelCounts:
        pairs = zip(itertools.chain.from_iterable(gold.words.column(0)), _lemmas_in(gold), strict=True)
        given = [(form, lemma) for form, lemma in pairs if lemma]
        return count_edits("lemma", given, LOWER) + Counter(("known lemma", lemma) for _, lemma in given)

    def collect(self, found: LabelSet, stats: CorpusStats, earlier: LabelSet | None) -> LabelSet:
        before = earlier.lemma_edits if earlier else None
        known = {*map(form_hash, stats.commonest("known lemma", MOST_KNOWN)), *((earlier and earlier.lemmas) or ())}
        # An older model knows lemmas that it does not list, and the new data's few must not be preferred to them.
        lemmas = None if earlier and before and not earlier.lemmas else sorted(known) or None
        return replace(found, lemma_edits=collect_edits("lemma", stats, before, LOWER), lemmas=lemmas)

    @property
    def list_reader(self) -> ListReader:
        return ListReader(self.inventory.labels, self.context.folding)

    @property
    def is_needed(self) -> bool:
        return bool(self.inventory.lemma_edits)

    @cached_property
    def model(self) -> EditModel:
        return EditModel(self.options, self.resources, self.inventory.lemma_edits or (), LOWER, len(LAYERS))

    def encode(self, gold: Batch) -> Chunk:
        return self.model.encode(gold.layers[WORD], _lemmas_in(gold))

    def annotator(self, tables: Tables) -> Annotator:
        reader = self.list_reader
        entries = reader.folded([entry for each in self.context.settings.hints for entry in reader.entries(each)])
        listed = [lemma for lemma, _ in entries]
        return TrainedLemmatizer(self.model, self.weights(tables), self.inventory.lemmas or (), listed)


class TrainedLemmatizer(Annotator):
    """An edit may give a word that does not exist, as "smil". So a close rival that gives a `known` lemma wins."""

    def __init__(self, model: EditModel, weights: Weights, known: Collection[int], listed: Collection[str]) -> None:
        self._model = model
        self._weights = weights
        self._known = frozenset(known)
        self._listed = frozenset(listed)  # by the user, whose word counts for more
        self._lemma = lru_cache(REMEMBERED)(self._applied)

    def annotate(self, batch: Batch) -> Batch:
        forms, numbers = numbered(batch.layers[WORD], 0)
        edits = self._edits(batch.select(LAYERS), forms, numbers)
        pairs, places = _distinct(numbers, edits)
        lemmas = Cells.of_strings([self._lemma(forms[form], edit)[0] for form, edit in pairs])
        starts = lemmas.starts()
        ends = starts + lemmas.lengths()
        return batch.with_layers(**{LEMMA: lemmas.slices(starts[places], ends[places], batch.sizes())})

    def _edits(self, cells: Cells, forms: list[str], numbers: NDArray[np.intp]) -> Labels:
        lattice = self._model.lattice(self._weights, cells)
        if self._model.template.transitions or not (self._known or self._listed):
            return lattice.decode()
        edits, lags = lattice.alternatives()
        tokens, ranks = np.nonzero(lags < (LISTED_BONUS if self._listed else KNOWN_BONUS))
        pairs, places = _distinct(numbers[tokens], edits[tokens, ranks])
        lags[tokens, ranks] -= np.array([self._lemma(forms[form], edit)[1] for form, edit in pairs])[places]
        return edits[np.arange(len(edits)), lags.argmin(1)]

    def _applied(self, form: str, edit: int) -> tuple[str, float]:
        """Return the lemma that an edit gives, and its bonus."""
        lemma = " ".join((self._model.edits[edit].apply(form).strip() or form).split())
        return lemma, LISTED_BONUS if lemma in self._listed else KNOWN_BONUS * (form_hash(lemma) in self._known)

    def explain(self, batch: Batch) -> list[list[Decision]]:
        return batch.joined_by_text(self._model.explain_edits(self._weights, batch.select(LAYERS)))


def _distinct(forms: NDArray[np.intp], edits: Labels) -> tuple[list[tuple[int, int]], NDArray[np.intp]]:
    """Return the different pairs of a form's number and an edit's, and each given pair's place among them."""
    pairs, places = np.unique(forms << 16 | edits, return_inverse=True)
    return [divmod(pair, 1 << 16) for pair in pairs.tolist()], places
