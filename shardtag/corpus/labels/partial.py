"""Partly annotated sentences. Their KNOWN layer says how much of each token's answer is known.

Where the tag is not known, the TAG layer is empty, or for entities has a bare B or I.
"""

from collections import Counter
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from shardtag.corpus.batch import KNOWN, TAG, Batch
from shardtag.text.cells import Cells
from shardtag.text.numbering import numbered


class Knowledge(IntEnum):
    """The cells of a KNOWN layer are these names. A Batch without that layer is fully annotated."""

    ALL = 0
    BOUNDS = 1  # of the token's segment, but not its tag
    NOTHING = 2  # not even how many segments the token is
    UNTOKENIZED = 3  # nothing, and the token is text that the corpus's rules have yet to tokenize
    UNMARKED = 4  # it is an O, which may hide a type that the corpus never marks; this level is never packed
    DISPUTED = 5  # nothing, since annotators disagree; its sentence is otherwise fully annotated


def knowledge_of(gold: Batch) -> NDArray[np.uint16]:
    """Return the Knowledge of each token."""
    if KNOWN not in gold.layers:
        return np.full(gold.words.tokens, Knowledge.ALL, np.uint16)
    names, numbers = numbered(gold.layers[KNOWN], 0)
    return np.array([Knowledge[name] for name in names], np.uint16)[numbers]


def with_knowledge(gold: Batch, knowledge: NDArray[np.integer]) -> Batch:
    names = Cells.of_strings([level.name for level in Knowledge])
    return gold.with_layers(known=gold.words.labelled(names, knowledge.astype(np.uint16)))


def with_unmarked(gold: Batch) -> Batch:
    """Return the sentences, with each O among partial annotation meaning no more than in a fully annotated sentence."""
    if KNOWN not in gold.layers:
        return gold
    names, numbers = numbered(gold.layers[TAG], 0)
    is_outside = np.array([name == "O" for name in names], bool)[numbers] & np.repeat(are_partial(gold), gold.sizes())
    return with_knowledge(gold, np.where(is_outside, Knowledge.UNMARKED, knowledge_of(gold)))


def are_partial(gold: Batch) -> NDArray[np.bool_]:
    """Return, for each sentence, whether any of its answers is not known."""
    return _have_any(gold, knowledge_of(gold) != Knowledge.ALL)


def are_only_marked(gold: Batch) -> NDArray[np.bool_]:
    """Return, for each sentence, whether nobody has annotated all of it. Disputes alone do not make it so."""
    return _have_any(gold, ~np.isin(knowledge_of(gold), (Knowledge.ALL, Knowledge.DISPUTED)))


def _have_any(gold: Batch, tokens: NDArray[np.bool_]) -> NDArray[np.bool_]:
    so_far = np.cumsum(np.append(False, tokens))
    ends = np.cumsum(gold.sizes(), dtype=np.intp)
    return np.asarray(so_far[ends] > so_far[ends - gold.sizes()])


def fully_annotated(gold: Batch) -> Batch:
    """Return the sentences of which all is known."""
    if KNOWN not in gold.layers:
        return gold
    answers = Batch(None, {name: cells for name, cells in gold.layers.items() if name != KNOWN})
    return answers.where(~are_partial(gold))


def count_known(gold: Batch, layer: str = TAG) -> Counter[str]:
    """Count the cells of a layer, at the tokens whose answers are known."""
    names, numbers = numbered(gold.layers[layer], 0)
    counts = np.bincount(numbers[knowledge_of(gold) == Knowledge.ALL], minlength=len(names))
    return +Counter(dict(zip(names, counts.tolist(), strict=True)))
