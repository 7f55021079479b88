"""The TreeModel: a parser template and a set of arcs, which score every tree of a sentence."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shardtag.components.explanation import Contribution, Decision, decision
from shardtag.components.limits import SEARCH_BYTES, check_fits
from shardtag.components.options import UPDATES, Options
from shardtag.components.stages import Chunk
from shardtag.corpus.batch import DEPREL, HEAD, Batch
from shardtag.corpus.labels import trees
from shardtag.corpus.labels.segments import MAX_LABELS
from shardtag.decoding.beam import WIDEST, Beam
from shardtag.decoding.beam_search import BeamSearch
from shardtag.decoding.chains.ranking import rank_beam
from shardtag.decoding.search import Search
from shardtag.decoding.trees.arc_standard import ArcStandard
from shardtag.decoding.trees.arcs import LEFT, ROOT, SHIFT, Arcs, arc_names
from shardtag.decoding.trees.parser_state import StateReader
from shardtag.errors import ShardtagError, option
from shardtag.features.lists.resources import Resources
from shardtag.features.templates.extraction import Extractor, TemplateFeatures
from shardtag.features.templates.parser_template import parse_parser_template
from shardtag.features.weights.weights import Weights
from shardtag.text.cells import Cells

Tree = tuple[list[int], list[str]]  # heads and relations

LONGEST = 50_000  # words in a sentence
BEAM_BYTES = 1000  # for each word and each place in the beam


def trees_of(batch: Batch) -> Iterator[Tree]:
    heads, relations = batch.layers[HEAD].column(0), batch.layers[DEPREL].column(0)
    return ((list(map(int, numbers)), names) for numbers, names in zip(heads, relations, strict=True))


def learnable(tree: Tree) -> tuple[list[int], list[str]]:
    """Return the heads of the tree that the parser learns in place of this one, and the names of its arcs."""
    heads, labels = trees.lifted(*trees.single_rooted(*tree))
    return heads, arc_names(heads, labels)


class TreeModel:
    """It has no weights of its own. It reads cells of words and tags, and perhaps of fine tags and morphology."""

    def __init__(
        self, options: Options, resources: Resources, arcs: Iterable[str], columns: int, threshold: float | None = None
    ) -> None:
        template = parse_parser_template(options.template, columns)
        self._options = options
        self._threshold = threshold
        self._arcs = Arcs(arcs)
        self._attributes = Extractor(template.tokens, resources=resources)
        self._reader = StateReader(template)
        self.names = self._arcs.names
        self.size = len(self._arcs.kinds)
        self._feature_names = [name.replace(" ", ":", 1) for name, _ in template.actions + template.labels]
        if self.size > MAX_LABELS:
            raise ShardtagError(f"the data needs {self.size:,} kinds of arc, and the limit is {MAX_LABELS:,}")

    def encode(self, gold: Iterable[Tree]) -> Chunk:
        all_heads: list[int] = []
        all_arcs: list[int] = []
        moves: list[int] = []
        for heads, names in map(learnable, gold):
            arcs = list(map(self._arcs.numbers.__getitem__, names))
            all_heads += heads
            all_arcs += arcs
            moves += self._arcs.oracle(heads, arcs)
        return {
            "heads": np.array(all_heads, np.int32),
            "arcs": np.array(all_arcs, np.uint16),
            "moves": np.array(moves, np.uint16),
        }

    def _system(self, weights: Weights, cells: Cells, merge: bool = True) -> ArcStandard:
        beam = self._options.beam
        check_fits(cells, max(BEAM_BYTES * beam, SEARCH_BYTES // LONGEST), f" with {option('beam', beam)}")
        tokens = TemplateFeatures(self._attributes, cells)
        return ArcStandard(weights, self._reader, tokens, self._arcs, merge and self._options.merge)

    def _predicting_system(self, weights: Weights, cells: Cells) -> ArcStandard:
        system = self._system(weights, cells)
        if self._threshold is not None:
            system.set_threshold(self._threshold)
        return system

    def search(self, weights: Weights, cells: Cells, gold: Chunk, seed: int | None) -> Search:
        """Return some sentences as work for the learner. Without a seed there is no dropout."""
        options = self._options
        system = self._system(weights, cells)
        system.teach(gold["heads"], gold["arcs"], 0 if seed is None else options.dropout, seed or 0)
        return BeamSearch(system, options.beam, UPDATES[options.update], gold["moves"])

    def decode(self, weights: Weights, cells: Cells) -> list[Tree]:
        return self._trees(cells, Beam(self._predicting_system(weights, cells), self._options.beam).decode())

    def _trees(self, cells: Cells, all_moves: NDArray[np.uint16]) -> list[Tree]:
        moves = iter(all_moves.tolist())
        return [trees.lowered(*self._arcs.tree(list(islice(moves, 2 * size)))) for size in cells.sizes().tolist()]

    def candidates(self, weights: Weights, cells: Cells, n: int) -> tuple[list[list[Tree]], NDArray[np.float64]]:
        """Return ranked trees and their scores: what `decode` finds, then n from a wider beam without merging."""
        best = rank_beam(self._predicting_system(weights, cells), self._options.beam, 1)
        more = rank_beam(self._system(weights, cells, merge=False), min(max(self._options.beam, n), WIDEST), n)
        return [self._trees(cells, moves) for moves in (*best[0], *more[0])], np.concatenate([best[1], more[1]])

    def explain(self, weights: Weights, cells: Cells) -> list[list[Decision]]:
        """Return a decision for each move, at the top two words of the stack and the first of the queue."""
        system = self._predicting_system(weights, cells)
        all_moves = iter(Beam(system, self._options.beam).decode().tolist())
        explanations = []
        for sentence, words in enumerate(cells.column(0)):
            moves = np.array(list(islice(all_moves, 2 * len(words))), np.uint16)
            steps = zip(moves.tolist(), system.replay(sentence, moves), strict=True)
            explanations.append(list(self._decisions(weights, words, steps)))
        return explanations

    def _decisions(self, weights: Weights, words: list[str], steps: Iterable[tuple[int, Any]]) -> Iterator[Decision]:
        kinds = np.array(self._arcs.kinds)
        is_arc = np.arange(self.size) > ROOT
        stack: list[str] = []
        queue = words[::-1]
        for move, (keys, legal) in steps:
            # A move has the weight of its kind, and if it is an arc, that of its label.
            rows = (row[kinds] + row * is_arc for row in map(weights.row, keys))
            place = " ".join([*stack[-2:], "|", *queue[-1:]])
            evidence = list(map(Contribution, self._feature_names, rows))
            yield decision(place, self.names, move, np.array(legal), evidence)
            if move == SHIFT:
                stack.append(queue.pop())
            else:
                stack.pop(-2 if kinds[move] == LEFT else -1)
