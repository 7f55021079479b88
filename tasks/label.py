"""Any sequence labelling of given tokens: POS tagging, chunking, named entities."""

from collections import Counter
from functools import cached_property
from itertools import islice
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from shardtag.corpus import conllu, rows, schemes
from shardtag.corpus.cells import Cells
from shardtag.corpus.columns import append_column, column_count, looks_tabular, read_columns
from shardtag.corpus.errors import ShardtagError
from shardtag.corpus.formats import SEPARATORS, columns_in, looks_like_conllu, tagged_format
from shardtag.corpus.scores import Counts, Scores, count_segments, label_scores
from shardtag.corpus.sources import Block
from shardtag.corpus.tagged import read_tagged
from shardtag.corpus.tokens import Token, json_line, spaced_tokens
from shardtag.corpus.words import WordWriter
from shardtag.tasks.examples import chunk_of
from shardtag.tasks.stages import Chunk, Stage, Tables, Train
from shardtag.tasks.tagger import Tagger, TrainedTagger
from shardtag.tasks.task import Inventory, Predictor, Task


class Label(Task):
    """An example is the columns that features read, the words first, and then the labels."""

    defaults: ClassVar[dict[str, Any]] = {"average": True, "mixing": "momentum", "dropout": 0.3, "shuffle": True}
    default_templates = ("label",)
    gold_formats = ("columns", "conllu", *SEPARATORS)
    input_formats = ("columns", "conllu", "text")

    def recognise(self, sample: list[str], gold: bool) -> str:
        if looks_like_conllu(sample):
            return "conllu"
        if gold:
            # Columns of labels such as B_NP could pass for tagged text, but the words beside them could not.
            first_items = [line.split()[0] for line in sample]
            return (tagged_format(first_items) and tagged_format(sample)) or "columns"
        if self.columns > 1 or (self.inventory["format"] == "columns" and column_count(sample) <= 2):
            return "columns"
        return "columns" if looks_tabular(sample) else "text"

    def read(self, block: Block, format: str) -> Cells:
        if width := columns_in(format):
            cells = read_columns(block, width)
            self.check_columns(block, cells, [self.columns + 1] if self.inventory else [max(width, 2)])
            return cells
        self.check_words_suffice(block)
        if format == "conllu":
            treebank = conllu.Treebank(block)
            treebank.check_filled(self.conllu_column())
            return treebank.cells.pick([conllu.FORM, self.conllu_column()])
        return read_tagged(block, SEPARATORS[format])

    def check_words_suffice(self, block: Block) -> None:
        if self.inventory and self.columns > 1:
            raise block.fault(0, f"the model reads {self.columns} columns a token, so it needs a column file")

    @staticmethod
    def check_columns(block: Block, cells: Cells, allowed: list[int]) -> None:
        if cells.tokens and cells.columns not in allowed:
            cause = f"expected {' or '.join(map(str, allowed))} columns, found {cells.columns}"
            raise block.fault(int(cells.lines()[0]), cause)

    def count_labels(self, examples: Cells) -> Counter[str]:
        return schemes.count_labels(examples)

    def take_stock(self, labels: Counter[str], formats: dict[str, str]) -> Inventory:
        widths = {columns_in(format) or 2: name for format, name in formats.items()}
        if len(widths) > 1:
            found = " and ".join(f"{name} has {width}" for width, name in widths.items())
            raise ShardtagError(f"the files must have the same columns, but {found}")
        scheme, names = schemes.recognise_scheme(labels)
        return {
            "labels": names,
            "scheme": scheme,
            "columns": min(widths) - 1,
            "format": "columns" if any(map(columns_in, formats)) else "text",
            "column": self.column_for(formats),
        }

    @property
    def columns(self) -> int:
        """How many the features read."""
        return int(self.inventory["columns"])

    @cached_property
    def scheme(self) -> schemes.Scheme:
        return schemes.Scheme(self.inventory["scheme"], self.inventory["labels"])

    @cached_property
    def tagger(self) -> Tagger:
        return Tagger(self.options, self.scheme.segment_labels, self.columns)

    def encode(self, examples: Cells) -> Chunk:
        return {**chunk_of(examples.pick([*range(self.columns)])), "gold": self.scheme.encode(examples)}

    def stages(self) -> list[Stage]:
        return [Train("tagger", self.tagger.size, self.tagger.searches)]

    def predictor(self, tables: Tables) -> "Labeller":
        return Labeller(self, TrainedTagger(self.tagger, tables["tagger"]))

    def compare(self, gold: Cells, predicted: Cells) -> Counts:
        return count_segments(gold, predicted, self.scheme.spans)

    def scores(self, counts: Counts) -> Scores:
        return label_scores(counts, self.scheme.spans)

    @property
    def headline(self) -> str:
        return "f1" if self.scheme.spans else "accuracy"


class Labeller(Predictor):
    def __init__(self, task: Label, trained: TrainedTagger) -> None:
        self._task, self._trained = task, trained
        self._names = Cells.of_strings(task.scheme.names)
        self._writer = WordWriter([*task.scheme.names])

    def _decode(self, cells: Cells) -> NDArray[np.uint16]:
        return self._task.scheme.decode(self._trained.decode(cells), cells.sizes())

    def _labels(self, cells: Cells) -> list[list[str]]:
        labels = map(self._task.scheme.names.__getitem__, self._decode(cells).tolist())
        return [list(islice(labels, size)) for size in cells.sizes().tolist()]

    def annotate(self, examples: Cells) -> Cells:
        cells = examples.pick([*range(self._task.columns)])
        return cells.with_column(self._names, self._decode(cells))

    def render(self, block: Block, format: str) -> str:
        columns, output = self._task.columns, self._task.settings.output
        if not (width := columns_in(format)):
            self._task.check_words_suffice(block)
        if width:
            cells = read_columns(block, width)
            self._task.check_columns(block, cells, [columns, columns + 1])
            cells = cells if cells.tokens else read_columns(block, columns)
            if output in (None, "text"):
                return append_column(cells, self._names, self._decode(cells))
        elif format == "conllu":
            whole = conllu.Treebank(block).cells
            cells = whole.pick([conllu.FORM])
            if output in (None, "conllu"):
                return rows.rewrite(whole, [(self._task.conllu_column(), self._names, self._decode(cells))])
        else:
            cells = Cells.of_text(block.lines, words=True)
        if output in (None, "text"):
            return self._writer.lines(cells, self._decode(cells))
        sentences = self._tokens(block, format, cells)
        if output == "jsonl":
            return "".join(map(json_line, sentences))
        lines = range(len(sentences)) if format == "text" else cells.lines()[np.cumsum(cells.sizes()) - cells.sizes()]
        return conllu.conllu_sentences(block, zip(lines, sentences, strict=True), self._task.conllu_column())

    def _tokens(self, block: Block, format: str, cells: Cells) -> list[list[Token]]:
        if format == "text":
            return self._writer.tokens(block.lines, cells, self._decode(cells))
        return list(map(spaced_tokens, cells.column(0), self._labels(cells)))
