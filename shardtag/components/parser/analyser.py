"""The tagger of `parse`. It is that of `ud`, so the parser reads morphology too, but only the tag is an answer."""

from collections.abc import Sequence

import numpy as np

from shardtag.caching import cached_property
from shardtag.components.choice.model import allowing
from shardtag.components.component import Annotator
from shardtag.components.explanation import Decision
from shardtag.components.morphology import GROUPS, Analyser
from shardtag.components.parser.tagger import ParsersTagger
from shardtag.components.sequence.constraints import known_tags
from shardtag.components.stages import Chunk, Tables
from shardtag.corpus.batch import FEATS, TAG, WORD, XPOS, Batch, constant_layer
from shardtag.corpus.stats import CorpusStats
from shardtag.features.weights.weights import Weights
from shardtag.text.numbering import numbered


class ParsersAnalyser(ParsersTagger, Analyser):
    held_out_layers = (WORD, TAG, "fine tag", "morphology", *GROUPS)  # no writer knows the last four
    writes = held_out_layers[1:]

    def normalised(self, gold: Batch) -> Batch:
        """Only CoNLL-U has the further columns."""
        return gold.with_layers(**{name: constant_layer(gold.words, "_") for name in (XPOS, FEATS)} | gold.layers)

    def check_columns(self, stats: CorpusStats, earlier: Sequence[str]) -> None:
        """New data may lack any but the tags."""

    @cached_property
    def choices_by_tag(self) -> dict[str, list[int]]:
        choices: dict[str, list[int]] = {}
        for number, analysis in enumerate(self.analyses):
            choices.setdefault(analysis.partition("\t")[0], []).append(number)
        return choices

    def annotator(self, tables: Tables) -> Annotator:
        return TrainedParsersAnalyser(self, self.weights(tables))


class TrainedParsersAnalyser(Annotator):
    """A word whose tag is given or known gets an analysis with that tag."""

    def __init__(self, analyser: ParsersAnalyser, weights: Weights) -> None:
        self._analyser = analyser
        self._weights = weights
        self._lists = [range(len(analyser.analyses)), *analyser.choices_by_tag.values()]
        self._numbers = {tag: number for number, tag in enumerate(analyser.choices_by_tag, 1)}

    def annotate(self, batch: Batch) -> Batch:
        choices = self._analyser.model.lattice(self._weights, batch.words, stored=self._allowed(batch)).decode()
        return batch.with_layers(**self._analyser.layers(batch.words, choices) | batch.layers)

    def explain(self, batch: Batch) -> list[list[Decision]]:
        if TAG in batch.layers:
            return [[] for _ in batch.sizes()]
        return self._analyser.model.explain(self._weights, batch.words, self._analyser.spelt, self._allowed(batch))

    def _allowed(self, batch: Batch) -> Chunk | None:
        if TAG in batch.layers:
            tags, numbers = numbered(batch.layers[TAG], 0)
            return allowing(self._lists, np.array([self._numbers.get(tag, 0) for tag in tags], np.intp)[numbers])
        if not batch.known:
            return None
        numbers = np.zeros(batch.words.tokens, np.intp)
        for token, tag in known_tags(batch, self._numbers):
            if numbers[token] not in (0, self._numbers[tag]):
                raise batch.fault("one word is given two tags", int(batch.text_numbers()[token]))
            numbers[token] = self._numbers[tag]
        return allowing(self._lists, numbers)
