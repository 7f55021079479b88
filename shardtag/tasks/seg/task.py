"""Word segmentation alone: `segtag` with the empty string as its only tag."""

from functools import cached_property
from typing import ClassVar

import numpy as np

from shardtag.corpus.cells import Cells
from shardtag.corpus.document import WORD, Document
from shardtag.corpus.schema import Schema
from shardtag.tasks.segtag.task import SegTag


class Seg(SegTag):
    label_columns: ClassVar[dict[str, int]] = {}

    @cached_property
    def schema(self) -> Schema:
        return Schema(self.options.task, (), (WORD,), self.tag_column)

    def examples_of(self, gold: Document, layers: tuple[str, ...]) -> Cells:
        words = gold.layers[WORD]
        no_tags = words.labelled(Cells.of_strings([""]), np.zeros(words.tokens, np.uint16))
        return super().examples_of(gold.with_layers(tag=no_tags), layers)
