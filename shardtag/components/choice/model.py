"""The ChoiceModel: a template and some choices, each of which is a set of parts. decoding/lattice.pyx searches it."""

import itertools
from array import array
from collections.abc import Sequence
from functools import partial

import numpy as np
from numpy.typing import NDArray

from shardtag.components.explanation import Contribution, Decision, decision, filled_rules
from shardtag.components.limits import check_fits
from shardtag.components.options import Options
from shardtag.components.stages import Chunk
from shardtag.decoding.lattice import Choices, Lattice, RaggedArray
from shardtag.errors import ShardtagError
from shardtag.features.arrays import Labels
from shardtag.features.dropout import Dropout
from shardtag.features.keys import named_key
from shardtag.features.lists.resources import Resources
from shardtag.features.templates.extraction import Extractor, TemplateFeatures
from shardtag.features.templates.template import parse_template
from shardtag.features.weights.weights import Weights
from shardtag.text.cells import Cells

MOST_CHOICES = 10_000  # rarer ones are not learnt
MOST_PARTS = 60_000
UNLINKED = 0.5  # of the sentences, under dropout: see decoding/lattice.pyx


class ChoiceModel:
    """It has no weights of its own. Any token may have any choice, unless a subclass narrows `allowed`."""

    def __init__(
        self, options: Options, resources: Resources, choices: Sequence[Sequence[str]], columns: int, salt: str = ""
    ) -> None:
        self.parts = sorted({part for choice in choices for part in choice})
        if len(self.parts) > MOST_PARTS:
            raise ShardtagError(f"the data needs {len(self.parts):,} labels, and the limit is {MOST_PARTS:,}")
        numbers = {part: number for number, part in enumerate(self.parts)}
        self._dropout = options.dropout
        self._unlinked = UNLINKED if options.dropout else 0
        self.template = parse_template(options.template, columns)
        self._resources = resources
        self._extractor = Extractor(self.template, salt, self._resources)
        self._choices = [[numbers[part] for part in choice] for choice in choices]
        self._lists = Choices(self._choices)
        self._context = [named_key(f"{salt}after {part}") for part in self.parts] if self.template.transitions else None

    def lattice(
        self,
        weights: Weights,
        cells: Cells,
        gold: Labels | None = None,
        seed: int | None = None,
        stored: Chunk | None = None,
    ) -> Lattice:
        """Return some sentences to decode, or with `gold`, to learn. Without a seed there is no dropout.

        If a chunk's `stored` arrays include those of `allowed`, they are not worked out again.
        """
        check_fits(cells, 128 + 32 * len(self.template.rules))
        allowed = stored if stored and "items" in stored else self.allowed(cells)
        plain = TemplateFeatures(self._extractor, cells)
        features = Dropout(plain, self._dropout, seed) if self._dropout and seed is not None else plain
        lists = RaggedArray.of_arrays(allowed["sizes"], allowed["items"])
        unlinked = 0 if seed is None else self._unlinked
        return Lattice(
            weights, features, self._lists, self._context, lists, allowed["numbers"], gold, unlinked, seed or 0
        )

    def allowed(self, cells: Cells) -> Chunk:
        return allowing([range(len(self._choices))], np.zeros(cells.tokens, np.intp))

    def choose(self, weights: Weights, cells: Cells) -> Labels:
        """Return the number of each token's choice."""
        return self.lattice(weights, cells).decode()

    def explain(
        self, weights: Weights, cells: Cells, names: Sequence[str], allowed: Chunk | None = None
    ) -> list[list[Decision]]:
        """Return a decision for each token that had a choice."""
        allowed = allowed or self.allowed(cells)
        path = iter(self.lattice(weights, cells, stored=allowed).decode().tolist())
        lists = np.split(allowed["items"], np.cumsum(allowed["sizes"]))
        filled = filled_rules(self.template.rules, cells, None, self._resources)
        tokens = zip(filled, allowed["numbers"], path, strict=True)
        features = TemplateFeatures(self._extractor, cells)
        parts = list(itertools.chain.from_iterable(self._choices))
        firsts = np.cumsum([0, *map(len, self._choices)])[:-1]
        explanations = []
        for sentence, words in enumerate(cells.column(0)):
            decisions = []
            context: list[tuple[str, int]] = []
            for word, keys, (rules, number, choice) in zip(words, features.keys(sentence), tokens, strict=False):
                if len(lists[number]) > 1:
                    named = [*zip(rules, keys, strict=True), *context]
                    rows = ((name, weights.row(key)[parts]) for name, key in named)
                    evidence = [Contribution(name, np.add.reduceat(row, firsts)) for name, row in rows]
                    decisions.append(decision(word, names, choice, np.isin(range(len(names)), lists[number]), evidence))
                if self._context:
                    context = [(f"after {self.parts[part]}", self._context[part]) for part in self._choices[choice]]
            explanations.append(decisions)
        return explanations


def allowing(lists: Sequence[Sequence[int]], numbers: NDArray[np.intp]) -> Chunk:
    """Return the arrays that let token t have the choices in `lists[numbers[t]]`. Arrays of type "H" are fastest."""
    sizes = np.array(list(map(len, lists)), np.int32)
    items = np.frombuffer(b"".join(map(partial(array, "H"), lists)), np.uint16)
    return {"sizes": sizes, "items": items, "numbers": numbers.astype(np.int32)}
