"""The Expander: it turns a form into the words of a multiword token, or into tokens that meet within a pre-token."""

import itertools
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from shardtag.caching import cached_property
from shardtag.components.choice.component import ChoiceComponent
from shardtag.components.choice.editing import EditModel
from shardtag.components.component import Annotator
from shardtag.components.explanation import Decision
from shardtag.components.stages import Chunk, Tables, packed
from shardtag.components.tokenizer.gold import NEXT_TOKEN, NEXT_WORD, gold_forms
from shardtag.corpus.batch import SPACE, TOKEN, WORD, Batch
from shardtag.features.weights.weights import Weights
from shardtag.text.cells import Cells
from shardtag.text.edits import KEEP

Bounds = tuple[int, int]  # within a form


class Part(NamedTuple):
    """A word that a form expands to. It is a slice of the form if it can be."""

    token: Bounds
    word: Bounds | str


class Expander(ChoiceComponent):
    """The Tokenizer collects its edits, in the same pass as the forms."""

    name = "expander"
    writes = (WORD,)
    learns_from = (TOKEN, SPACE)
    sections = ("expander",)
    columns = 1
    max_epochs = 8

    @property
    def is_needed(self) -> bool:
        return bool(self.inventory.expansions)

    @cached_property
    def model(self) -> EditModel:
        return EditModel(self.options, self.resources, self.inventory.expansions or (), KEEP, columns=1)

    def encode(self, gold: Batch) -> Chunk:
        forms, _, expansions = gold_forms(gold)
        cells = Cells.of_columns(forms)
        return {"cells": packed(cells), **self.model.encode(cells, itertools.chain.from_iterable(expansions))}

    def annotator(self, tables: Tables) -> Annotator:
        return TrainedExpander(self.model, self.weights(tables))


class TrainedExpander(Annotator):
    """Words that are given stay as they are."""

    def __init__(self, model: EditModel, weights: Weights) -> None:
        self._model = model
        self._weights = weights

    def annotate(self, batch: Batch) -> Batch:
        if not batch.division:
            return batch
        edits = self._model.choose(self._weights, batch.layers[WORD])
        if not len(edited := np.flatnonzero(edits != self._model.usual)):
            return batch
        text = "".join(batch.texts or ())
        forms = (text[batch.division.starts[token] : batch.division.ends[token]] for token in edited)
        may_cut = batch.division.given != "tokens"
        chosen = zip(forms, edits[edited], strict=True)
        parts = (_parts(form, self._model.edits[edit].apply(form), may_cut) for form, edit in chosen)
        return _expanded(batch, text, dict(zip(edited.tolist(), parts, strict=True)))

    def explain(self, batch: Batch) -> list[list[Decision]]:
        if not batch.division:
            return [[] for _ in batch.sizes()]
        return batch.joined_by_text(self._model.explain_edits(self._weights, batch.layers[WORD]))


def _parts(form: str, expansion: str, may_cut: bool) -> list[Part]:
    """Unless it `may_cut` the form into several tokens, that stays one."""
    words = list(filter(None, map(str.strip, expansion.replace(NEXT_TOKEN, NEXT_WORD).split(NEXT_WORD))))
    bounds = list(itertools.pairwise(itertools.accumulate(map(len, words), initial=0)))
    whole = 0, len(form)
    if len(words) > 1 and len(form.split()) == 1:
        if NEXT_WORD in expansion:
            are_slices = "".join(words).lower() == form.lower() and bounds[-1][1] == len(form)
            return [Part(whole, each if are_slices else word) for word, each in zip(words, bounds, strict=True)]
        if bounds[-1][1] == len(form) and may_cut:
            return [Part(each, each) for each in bounds]
    return [Part(whole, whole)]


def _expanded(batch: Batch, text: str, parts: dict[int, list[Part]]) -> Batch:
    """Return the batch with some tokens replaced by their parts. Words that are no slices go after the text."""
    assert batch.division
    division = batch.division
    repeats = np.ones(len(division.starts), np.int64)
    repeats[list(parts)] = list(map(len, parts.values()))
    tokens = np.repeat(np.stack([division.starts, division.ends], 1), repeats, 0)
    words = tokens.copy()
    made = []
    end = len(text)
    places = np.flatnonzero(np.repeat(np.isin(np.arange(len(repeats)), list(parts)), repeats)).tolist()
    for place, (token, word) in zip(places, itertools.chain.from_iterable(parts.values()), strict=True):
        start = int(tokens[place, 0])
        tokens[place] = start + token[0], start + token[1]
        if isinstance(word, str):
            made.append(word)
            words[place] = end, end + len(word)
            end += len(word)
        else:
            words[place] = start + word[0], start + word[1]
    is_part = (words != tokens).any(1) & (words[:, 0] < len(text))
    sizes = np.diff(np.cumsum(repeats)[np.cumsum(batch.sizes(), dtype=np.int64) - 1], prepend=0)
    word_starts, word_ends = words.T.copy()
    cells = Cells.of_strings([text + "".join(made)]).slices(word_starts, word_ends, sizes)
    starts, ends = tokens.T.copy()
    division = division._replace(starts=starts, ends=ends, is_part=is_part if is_part.any() else None)
    return replace(batch, layers={WORD: cells}, division=division)
