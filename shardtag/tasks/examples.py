"""Examples as shards hold them. An example is a sentence of Cells, with its answer in the last columns."""

import numpy as np

from shardtag.corpus.cells import Cells
from shardtag.corpus.packing import pack_sentences, unpack_sentences
from shardtag.tasks.stages import Chunk


def chunk_of(cells: Cells) -> Chunk:
    return {"cells": np.frombuffer(b"".join(pack_sentences(cells)), np.uint8)}


def cells_of(chunk: Chunk) -> Cells:
    return unpack_sentences(chunk["cells"])
