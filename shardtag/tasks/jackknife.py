"""Tags for the training data with as many mistakes as new text will have: each from a tagger that never saw it."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

from shardtag.corpus.cells import Cells
from shardtag.decoding.search import Search
from shardtag.features.keys import named_key
from shardtag.features.store import Store
from shardtag.features.table import Table
from shardtag.tasks.examples import cells_of
from shardtag.tasks.stages import Chunk, Tables
from shardtag.tasks.tagger import Tagger

FOLDS = 5


def folds_of(examples: Cells) -> NDArray[np.uint8]:
    """By their words, so that copies of a sentence share a fold."""
    return np.array([named_key(" ".join(words)) % FOLDS for words in examples.column(0)], np.uint8)


class Jackknife:
    """A tagger for each fold. They keep their weights in one table, and so train side by side."""

    def __init__(self, salted_tagger: Callable[[str], Tagger]) -> None:
        self._taggers = [salted_tagger(f"fold {fold} ") for fold in range(FOLDS)]

    def searches(self, weights: Store, tables: Tables, chunks: Iterable[Chunk]) -> Iterator[Search]:
        chains = [tagger.chain(weights) for tagger in self._taggers]
        for chunk in chunks:
            words = cells_of(chunk)
            for fold, (tagger, chain) in enumerate(zip(self._taggers, chains, strict=True)):
                others = chunk["folds"] != fold
                gold = chunk["gold"][np.repeat(others, words.sizes())]
                yield tagger.search(chain, tagger.features(words.where(others)), gold, chunk.get("seed"))

    def tag(self, table: Table, chunks: Iterable[Chunk]) -> Iterator[tuple[Chunk, Cells, NDArray[np.uint16]]]:
        """Each chunk with its words and their tags."""
        weights = Store(table, self._taggers[0].size)
        chains = [tagger.chain(weights) for tagger in self._taggers]
        for chunk in chunks:
            words = cells_of(chunk)
            tags = np.empty(words.tokens, np.uint16)
            for fold, (tagger, chain) in enumerate(zip(self._taggers, chains, strict=True)):
                own = chunk["folds"] == fold
                tags[np.repeat(own, words.sizes())] = tagger.decode(chain, words.where(own))
            yield chunk, words, tags
