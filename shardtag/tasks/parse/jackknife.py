"""A tagger that can also tag its own training data with as many mistakes as new text will have.

The data is cut into folds, and each fold's tags come from a tagger that never saw it. A later component learns from
those tags, and so learns how far to trust them.
"""

from collections.abc import Iterable, Iterator
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from shardtag.corpus.cells import Cells
from shardtag.corpus.document import WORD, Document
from shardtag.corpus.packing import unpack_sentences
from shardtag.corpus.schemes import Scheme
from shardtag.decoding.search import Search
from shardtag.features.arrays import Keys
from shardtag.features.keys import named_key
from shardtag.features.store import Store
from shardtag.tasks.label.tagger import Tagger
from shardtag.tasks.options import Options
from shardtag.tasks.sequence.model import SequenceModel
from shardtag.tasks.stages import Chunk, Stage, Tables, Train

FOLDS = 5


class Jackknifed(Protocol):
    def held_out(self, tables: Tables, chunks: Iterable[Chunk]) -> Iterator[tuple[Chunk, Cells]]:
        """Each chunk with its words and what is predicted of them by a model that never saw them."""


def sentence_keys(gold: Document) -> Keys:
    return np.array([named_key(" ".join(words)) for words in gold.layers[WORD].column(0)], np.uint64)


def folds_of(keys: Keys) -> NDArray[np.uint8]:
    """Each sentence's fold, by its key. It follows from the words, so that copies of a sentence share a fold."""
    return (keys % FOLDS).astype(np.uint8)


class JackknifedTagger(Tagger):
    """The folds' taggers keep their weights in one table, and so train side by side."""

    def __init__(self, options: Options, scheme: Scheme) -> None:
        super().__init__(options, scheme, (WORD,))

    def _fold_models(self) -> list[SequenceModel]:
        return [SequenceModel(self.model.options, self.model.labels, salt=f"fold {fold} ") for fold in range(FOLDS)]

    def encode(self, gold: Document) -> Chunk:
        return {**super().encode(gold), "folds": folds_of(sentence_keys(gold))}

    def stages(self) -> list[Stage]:
        folds = Train("folds", self.model.labels.names, self._fold_searches, passes=FOLDS - 1, kept=False)
        return [*super().stages(), folds]

    def _fold_searches(self, weights: Store, tables: Tables, chunks: Iterable[Chunk]) -> Iterator[Search]:
        taggers = [(model, model.chain(weights)) for model in self._fold_models()]
        for chunk in chunks:
            arrays = chunk[self.name]
            words = unpack_sentences(arrays["cells"])
            for fold, (model, chain) in enumerate(taggers):
                others = arrays["folds"] != fold
                gold = arrays["gold"][np.repeat(others, words.sizes())]
                yield model.search(chain, model.features(words.where(others)), gold, chunk.get("seed"))

    def held_out(self, tables: Tables, chunks: Iterable[Chunk]) -> Iterator[tuple[Chunk, Cells]]:
        """Each chunk with its words and their held-out tags."""
        weights = Store(tables["folds"], self.model.size)
        taggers = [(model, model.chain(weights)) for model in self._fold_models()]
        names = Cells.of_strings(self.scheme.names)
        for chunk in chunks:
            arrays = chunk[self.name]
            words = unpack_sentences(arrays["cells"])
            tags = np.empty(words.tokens, np.uint16)
            for fold, (model, chain) in enumerate(taggers):
                own = arrays["folds"] == fold
                tags[np.repeat(own, words.sizes())] = model.decode(chain, words.where(own))
            yield chunk, Cells.join([words, words.labelled(names, tags)])
