"""The Analyser: it gives each word its UPOS, XPOS and features, as one of the analyses that the treebank has."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from shardtag.caching import cached_property
from shardtag.components.caseless import ByCase
from shardtag.components.choice.component import ChoiceComponent
from shardtag.components.choice.model import MOST_CHOICES, ChoiceModel
from shardtag.components.component import Annotator
from shardtag.components.evidence import Evidence
from shardtag.components.explanation import Decision
from shardtag.components.jackknife import Fold, Jackknifed
from shardtag.components.label_set import LabelSet
from shardtag.components.stages import Chunk, Stage, Tables, packed
from shardtag.corpus.batch import FEATS, TAG, WORD, XPOS, Batch
from shardtag.corpus.labels.segments import LabelCounts
from shardtag.corpus.stats import CorpusStats
from shardtag.decoding.lattice import UNKNOWN
from shardtag.errors import ShardtagError
from shardtag.features.arrays import Labels
from shardtag.features.weights.weights import Weights
from shardtag.text.cells import Cells

# Later components read some features on their own too: those that show a word's role, and those in which words agree.
GROUPS = {"role": ("Case", "VerbForm", "Mood", "PronType", "Voice"), "agreement": ("Gender", "Number", "Person")}
LAYERS = (WORD, TAG, XPOS, FEATS, *GROUPS)
FEWEST_VALIDATED = 200  # tokens; so many words are not all without features by chance


def _analyses_in(gold: Batch) -> Iterator[str]:
    for sentence in zip(*(gold.layers[layer].column(0) for layer in (TAG, XPOS, FEATS)), strict=True):
        yield from map("\t".join, zip(*sentence, strict=True))


def _check_columns(analyses: Sequence[str], earlier: Sequence[str], tokens: int) -> None:
    """Refuse new data that leaves out a column of the initial model, which would learn to leave it out too."""
    old, new = ([analysis.split("\t") for analysis in each] for each in (earlier, analyses))
    for column, name in ((1, "XPOS"), (2, "FEATS")):
        if any(fields[column] != "_" for fields in new) or all(fields[column] == "_" for fields in old):
            continue
        may_lack_it = {fields[0] for fields in old if fields[column] == "_"}  # their UPOS
        if tokens >= FEWEST_VALIDATED or any(fields[0] not in may_lack_it for fields in new):
            advice = "fill it in, for example from the model's own output, or train afresh"
            raise ShardtagError(f"the initial model predicts {name}, and the data has none: {advice}")


def _parts(analysis: str) -> list[str]:
    upos, xpos, feats = analysis.split("\t")
    features = feats.split("|")[:40]
    whole = [analysis] if feats != "_" or xpos != "_" else []
    return [f"UPOS {upos}", *([f"XPOS {xpos}"] * (xpos != "_")), *(item for item in features if item != "_"), *whole]


def _values(analysis: str) -> list[str]:
    """Return an analysis's cell in each layer but the word's."""
    fields = analysis.split("\t")
    items = fields[2].split("|")
    return [
        *fields,
        *("|".join(item for item in items if item.partition("=")[0] in group) for group in GROUPS.values()),
    ]


class Analyser(ChoiceComponent, Jackknifed):
    """Like a JackknifedTagger, it can analyse its own training data with as many mistakes as new text will have."""

    name = "tagger"
    writes: tuple[str, ...] = (TAG, XPOS, FEATS)
    learns_from = (TAG, XPOS, FEATS)
    held_out_layers: tuple[str, ...] = LAYERS
    sections = ("tagger",)
    columns = 1
    dropout_share = 0.4
    max_epochs = 12
    max_weights = 2_000_000
    max_fold_epochs = 6
    max_fold_weights = 4_000_000  # of all the folds together

    def count(self, gold: Batch) -> LabelCounts:
        return super().count(gold) + Counter(("analysis", analysis) for analysis in _analyses_in(gold))

    def check_columns(self, stats: CorpusStats, earlier: Sequence[str]) -> None:
        _check_columns(stats.names("analysis"), earlier, stats.tokens)

    def collect(self, found: LabelSet, stats: CorpusStats, earlier: LabelSet | None) -> LabelSet:
        before = earlier or LabelSet([])
        self.check_columns(stats, before.analyses or ())
        return replace(
            found,
            labels=sorted({*stats.names("tag"), *before.labels}),
            analyses=sorted({*stats.commonest("analysis", MOST_CHOICES), *(before.analyses or ())}),
        )

    @property
    def analyses(self) -> list[str]:
        assert self.inventory.analyses
        return self.inventory.analyses

    @property
    def spelt(self) -> list[str]:
        """The analyses as an explanation shows them."""
        return [" ".join(field for field in each.split("\t") if field != "_") for each in self.analyses]

    @cached_property
    def _choices(self) -> list[list[str]]:
        return list(map(_parts, self.analyses))

    @cached_property
    def model(self) -> ChoiceModel:
        return ChoiceModel(self.options, self.resources, self._choices, columns=1)

    @cached_property
    def _names(self) -> list[Cells]:
        return [Cells.of_strings(list(column)) for column in zip(*map(_values, self.analyses), strict=True)]

    def encode(self, gold: Batch) -> Chunk:
        numbers = {analysis: number for number, analysis in enumerate(self.analyses)}
        choices = np.array([numbers.get(analysis, UNKNOWN) for analysis in _analyses_in(gold)], np.uint16)
        return {"cells": packed(gold.layers[WORD]), "gold": choices, **self.fold_arrays(gold)}

    def stages(self) -> list[Stage]:
        tagger = self.train_stage(self.model.parts, self.searches)
        if not (self.inventory.lemma_edits or self.inventory.arcs):  # no later component reads the analyses
            return [tagger]
        folds = replace(tagger, epochs=self.max_fold_epochs, max_weights=self.max_fold_weights)
        return [tagger, *self.fold_stages(folds, self.analyses)]

    def fold(self, weights: Weights, salt: str) -> Fold:
        model = ChoiceModel(self.options, self.resources, self._choices, 1, salt=salt)
        return Fold(partial(model.lattice, weights), partial(model.choose, weights))

    def layers(self, words: Cells, answers: Labels) -> dict[str, Cells]:
        named = zip(self.held_out_layers[1:], self._names, strict=True)
        return {layer: words.labelled(names, answers) for layer, names in named}

    def evidence(self, tables: Tables) -> Evidence | None:
        return Evidence(self.model.template, tables, self.name) if self.name in tables else None

    def annotator(self, tables: Tables) -> Annotator:
        return TrainedAnalyser(self, ByCase(self, lambda analyser: analyser.weights(tables)))


class TrainedAnalyser(Annotator):
    def __init__(self, analyser: Analyser, weights: ByCase[Weights]) -> None:
        self._analyser = analyser
        self._weights = weights

    def annotate(self, batch: Batch) -> Batch:
        words = batch.layers[WORD]
        choices = self._weights.for_tokens(lambda weights, part, _: self._analyser.model.choose(weights, part), words)
        return batch.with_layers(**self._analyser.layers(words, choices))

    def explain(self, batch: Batch) -> list[list[Decision]]:
        explain = partial(self._analyser.model.explain, names=self._analyser.spelt)
        sentences = self._weights.for_sentences(lambda weights, part, _: explain(weights, part), batch.layers[WORD])
        return batch.joined_by_text(sentences)
