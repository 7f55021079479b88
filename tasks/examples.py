"""Examples as lists of strings, and as the arrays that shards hold."""

from itertools import chain

import numpy as np

from shardtag.corpus.cells import Cells
from shardtag.tasks.stages import Chunk

Example = list[list[str]]  # a sentence with its answer, as columns of equal length


def examples_of(*columns: list[list[str]]) -> list[Example]:
    return list(map(list, zip(*columns, strict=True)))


def joined_column(examples: list[Example], column: int) -> list[str]:
    return list(chain.from_iterable(example[column] for example in examples))


def sentence_sizes(examples: list[Example]) -> list[int]:
    return [len(example[0]) for example in examples]


def chunk_of(examples: list[Example], columns: int) -> Chunk:
    """The first columns of some examples."""
    strings = [string for column in range(columns) for string in joined_column(examples, column)]
    lengths = np.fromiter(map(len, strings), np.uint32, len(strings))
    return {"text": "".join(strings), "lengths": lengths, "sizes": np.array(sentence_sizes(examples), np.uint32)}


def cells_of(chunk: Chunk, columns: int) -> Cells:
    return Cells.of_lengths(chunk["text"], chunk["lengths"], chunk["sizes"], columns)
