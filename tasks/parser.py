"""A parser template and a set of arcs put together: the model of trees that `parse` trains and applies."""

from collections.abc import Iterable
from itertools import islice

import numpy as np

from shardtag.corpus import trees
from shardtag.corpus.cells import Cells
from shardtag.corpus.errors import ShardtagError
from shardtag.corpus.segments import MAX_LABELS
from shardtag.decoding.arc_standard import ArcStandard
from shardtag.decoding.arcs import Arcs, arc_names
from shardtag.decoding.beam import Beam
from shardtag.decoding.beam_search import BeamSearch
from shardtag.decoding.parser_state import StateReader
from shardtag.decoding.search import Search
from shardtag.features.extraction import Extractor, TemplateFeatures
from shardtag.features.parser_template import parse_parser_template
from shardtag.features.store import Store
from shardtag.tasks.options import UPDATES, Options
from shardtag.tasks.stages import Chunk

Tree = tuple[list[int], list[str]]  # heads and relations


def learnable(tree: Tree) -> tuple[list[int], list[str]]:
    """The heads of the tree that the parser learns in place of this one, and the names of its arcs."""
    heads, labels = trees.lifted(*trees.single_rooted(*tree))
    return heads, arc_names(heads, labels)


class Parser:
    """It reads cells of words and tags, and perhaps of fine tags and morphology."""

    def __init__(self, options: Options, arcs: Iterable[str], columns: int) -> None:
        template = parse_parser_template(options.template, columns)
        self._options, self._arcs = options, Arcs(arcs)
        self._attributes, self._reader = Extractor(template.tokens), StateReader(template)
        self.size = len(self._arcs.kinds)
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

    def _system(self, weights: Store, cells: Cells) -> ArcStandard:
        tokens = TemplateFeatures(self._attributes, cells)
        return ArcStandard(weights, self._reader, tokens, self._arcs.kinds, self._options.merge)

    def search(self, weights: Store, cells: Cells, chunk: Chunk) -> Search:
        system, options = self._system(weights, cells), self._options
        system.teach(chunk["heads"], chunk["arcs"], options.dropout if "seed" in chunk else 0, chunk.get("seed", 0))
        return BeamSearch(system, options.beam, UPDATES[options.update], chunk["moves"])

    def decode(self, weights: Store, cells: Cells) -> list[Tree]:
        moves = iter(Beam(self._system(weights, cells), self._options.beam).decode().tolist())
        return [trees.lowered(*self._arcs.tree(list(islice(moves, 2 * size)))) for size in cells.sizes().tolist()]
