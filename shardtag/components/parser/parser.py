"""The Parser: it gives each word a head and a relation."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from shardtag.caching import cached_property
from shardtag.components.component import WHOLE, Annotator, Component, Marginals
from shardtag.components.explanation import Decision
from shardtag.components.jackknife import earlier_tagger, training_inputs
from shardtag.components.label_set import Calibration, LabelSet
from shardtag.components.limits import check_nbest_fits
from shardtag.components.parser.tree_model import BEAM_BYTES, LONGEST, Tree, TreeModel, learnable, trees_of
from shardtag.components.stages import Chunk, Stage, Tables, packed
from shardtag.corpus.batch import DEPREL, FEATS, HEAD, TAG, WORD, XPOS, Batch
from shardtag.corpus.labels.segments import LabelCounts
from shardtag.corpus.labels.trees import word_in_cycle
from shardtag.corpus.stats import CorpusStats
from shardtag.corpus.tokens import Candidate, best_candidates
from shardtag.decoding.search import Search
from shardtag.errors import ShardtagError, option
from shardtag.features.arrays import Floats
from shardtag.features.templates.parser_template import parse_parser_template
from shardtag.features.weights.sparse import sparse_or_store
from shardtag.features.weights.weights import Weights
from shardtag.text.cells import Cells

MARGINAL_TREES = 16  # the best trees, from which marginals are estimated
WIDEST_THRESHOLDED = 6  # whoever asks for a wider beam wants it searched
GOLD_TAGS = (WORD, TAG, XPOS, FEATS)  # what it reads without a tagger


class Parser(Component):
    """It learns from the held-out tags of a tagger, or without one, from the gold layers that it reads."""

    name = "parser"
    writes = learns_from = (HEAD, DEPREL)
    label_layers = {"relation": DEPREL}
    learns_from_silver = True
    sections = (WHOLE,)
    columns: int = len(GOLD_TAGS)
    optional_trees = False  # whether a corpus may have none at all
    cost_trigger: str | None = None  # the trigger that it uses in place of "cost"
    beam_threshold: float | None = None  # see `LabelSet`; training asks for a margin of 1
    usual_calibration = Calibration(0.85, 0.85)
    pilot_share = 1.0  # the ceiling of a parser follows its accuracy, which needs all the data

    def check_template(self, text: str, source: str) -> None:
        parse_parser_template(text, self.columns, source)

    def normalised(self, gold: Batch) -> Batch:
        return gold.with_layers(head=_checked_heads(gold, self.optional_trees))

    def count(self, gold: Batch) -> LabelCounts:
        has_tree = np.array([heads[0] != "_" for heads in gold.layers[HEAD].column(0)], bool)
        counts = Counter(("arc", arc) for tree in trees_of(gold.where(has_tree)) for arc in learnable(tree)[1])
        counts["sentences", "without a tree"] = int((~has_tree).sum())
        return counts

    def collect(self, found: LabelSet, stats: CorpusStats, earlier: LabelSet | None) -> LabelSet:
        """An earlier model's arcs keep their places."""
        earlier_arcs = (earlier and earlier.arcs) or []
        if treeless := stats.labels["sentences", "without a tree"]:
            if treeless < stats.examples or earlier_arcs:
                raise ShardtagError(f"{treeless:,} sentences have no HEAD: either all must have a tree, or none")
            return found
        arcs = stats.names("arc")
        # Sentences of one word teach no way to join two.
        if all(arc.startswith("root ") for arc in arcs):
            arcs.insert(0, "right dep")
        return replace(found, arcs=list(dict.fromkeys(earlier_arcs + arcs)), beam_threshold=self._threshold(earlier))

    def _threshold(self, earlier: LabelSet | None) -> float | None:
        """Only a Passive-Aggressive learner's scores have a known scale."""
        if self.options.learner != "pa" or self.options.beam > WIDEST_THRESHOLDED:
            return None
        return earlier.beam_threshold if earlier else self.beam_threshold

    @property
    def is_needed(self) -> bool:
        return bool(self.inventory.arcs)

    @property
    def _reads(self) -> tuple[str, ...]:
        tagger = earlier_tagger(self)
        return tagger.held_out_layers if tagger else GOLD_TAGS

    @cached_property
    def _model(self) -> TreeModel:
        arcs, threshold = self.inventory.arcs or (), self.inventory.beam_threshold
        return TreeModel(self.options, self.resources, arcs, len(self._reads), threshold)

    def fitted(self, silver: Batch) -> Batch:
        """A tree is learnt whole or not at all."""
        arcs = set(self.inventory.arcs or ())
        silver = silver.where(np.array([heads[0] != "_" for heads in silver.layers[HEAD].column(0)], bool))
        return silver.where(np.array([arcs.issuperset(learnable(tree)[1]) for tree in trees_of(silver)], bool))

    def encode(self, gold: Batch) -> Chunk:
        arrays = self._model.encode(trees_of(gold))
        return arrays if earlier_tagger(self) else {**arrays, "cells": packed(gold.select(self._reads))}

    def stages(self) -> list[Stage]:
        trigger = self.cost_trigger if self.options.trigger == "cost" else None
        return [self.train_stage(self._model.names, self._searches, bytes_per_token=500, trigger=trigger)]

    def _searches(self, weights: Weights, tables: Tables, chunks: Iterable[Chunk]) -> Iterator[Search]:
        for chunk, cells in training_inputs(self, tables, chunks):
            yield self._model.search(weights, cells, chunk[self.name], chunk.get("seed"))

    def annotator(self, tables: Tables) -> Annotator:
        weights = sparse_or_store(tables, self.name, self._model.size)
        return TrainedParser(self._model, weights, self._reads, self.context.settings.gold_tags)


class TrainedParser(Annotator):
    def __init__(self, model: TreeModel, weights: Weights, reads: tuple[str, ...], gold_tags: bool) -> None:
        self._model = model
        self._weights = weights
        self._reads = reads
        self._gold_tags = gold_tags

    def annotate(self, batch: Batch) -> Batch:
        return _with_trees(batch, self._model.decode(self._weights, self._input(batch)))

    def nbest(self, batch: Batch, n: int) -> list[list[Candidate]]:
        check_nbest_fits(self._input(batch), n, BEAM_BYTES * 2 * n)
        # Several derivations may give one tree.
        return [candidates[:n] for candidates in self._candidates(batch, 2 * n)]

    def marginals(self, batch: Batch) -> tuple[Batch, Marginals]:
        """A word's probability is that of its head and relation: the share of the best trees that have both."""
        parsed = self.annotate(batch)
        votes = []
        # Sentence by sentence, whatever texts they are part of.
        rivals = self._candidates(Batch(None, batch.layers), MARGINAL_TREES)
        for tokens, candidates in zip(Batch(None, parsed.layers).tokens(), rivals, strict=True):
            agree = np.array([[a == b for a, b in zip(tokens, each.tokens, strict=True)] for each in candidates], float)
            lags = np.array([each.score - candidates[0].score for each in candidates])
            votes.append((lags, agree))

        def probabilities_at(temperature: float) -> Floats:
            shares = (np.average(agree, 0, np.exp(lags / temperature)) for lags, agree in votes if agree.size)
            return np.concatenate([np.empty(0), *shares])

        return parsed, probabilities_at

    def explain(self, batch: Batch) -> list[list[Decision]]:
        return batch.joined_by_text(self._model.explain(self._weights, self._input(batch)))

    def _candidates(self, batch: Batch, n: int) -> list[list[Candidate]]:
        outputs, scores = self._model.candidates(self._weights, self._input(batch), n)
        return best_candidates(scores, (_with_trees(batch, trees).tokens() for trees in outputs))

    def _input(self, batch: Batch) -> Cells:
        _check_lengths(batch)
        if self._gold_tags and any(batch.known):
            raise batch.fault(f"with {option('gold_tags', True)}, the tokens themselves have all the tags")
        return batch.select(self._reads)


def _check_lengths(batch: Batch) -> None:
    if batch.layers[WORD].tokens > LONGEST and (sizes := batch.sizes()).max() > LONGEST:
        cause = f"this sentence has {sizes.max():,} words, and the limit is {LONGEST:,}"
        raise batch.fault(cause, int(sizes.argmax()))


def _checked_heads(gold: Batch, optional: bool) -> Cells:
    """Return the heads, without leading zeros, if every word leads to a root. An `optional` tree may be left blank."""
    _check_lengths(gold)
    sentences = gold.layers[HEAD].column(0)
    for sentence, heads in enumerate(sentences):
        if optional and {*heads} == {"_"}:
            continue
        for word, head in enumerate(heads):
            if not (head.isascii() and head.isdigit() and len(head) < 10 and int(head) <= len(heads)):
                raise gold.fault(f"the HEAD must be from 0 to {len(heads)}, not {head[:20]!r}", sentence, word)
        if lost := word_in_cycle(list(map(int, heads))):
            raise gold.fault("the heads from this word on form a cycle", sentence, lost - 1)
    return Cells.of_columns([[head.lstrip("0") or "0" for head in heads] for heads in sentences])


def _with_trees(batch: Batch, trees: list[Tree]) -> Batch:
    heads = Cells.of_columns([list(map(str, heads)) for heads, _ in trees])
    return batch.with_layers(head=heads, deprel=Cells.of_columns([relations for _, relations in trees]))
