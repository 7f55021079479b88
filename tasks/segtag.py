"""Joint word segmentation and tagging: each grapheme cluster gets a BMES x tag label."""

from collections import Counter
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from shardtag.corpus import conllu
from shardtag.corpus.cells import Cells
from shardtag.corpus.formats import SEPARATORS, looks_like_conllu, tagged_format
from shardtag.corpus.scores import Counts, Scores, count_words, word_scores
from shardtag.corpus.segments import SegmentLabels, cross_labels
from shardtag.corpus.sources import Block
from shardtag.corpus.tagged import read_tagged
from shardtag.corpus.tokens import Token, json_line
from shardtag.corpus.words import WordWriter
from shardtag.tasks.examples import Example, examples_of, joined_column
from shardtag.tasks.settings import Settings
from shardtag.tasks.stages import Chunk, Stage, Tables, Train
from shardtag.tasks.tagger import Tagger, TrainedTagger
from shardtag.tasks.task import Inventory, Predictor, Task


class SegTag(Task):
    """An example is [words, tags]."""

    defaults: ClassVar[dict[str, Any]] = {"trigger": "cost", "average": True, "mixing": "per-weight"}
    default_templates = ("paper",)
    gold_formats: ClassVar[tuple[str, ...]] = (*SEPARATORS, "conllu")
    input_formats = ("text",)
    tagged: ClassVar[bool] = True

    def recognise(self, sample: list[str], gold: bool) -> str:
        return "conllu" if looks_like_conllu(sample) else tagged_format(sample) or "tagged"

    def read(self, block: Block, format: str) -> list[Example]:
        if format == "conllu":
            return self._from_conllu(conllu.Treebank(block))
        advice = "; for words without tags, use the task seg" if self.tagged else "; or use --format words"
        lines = (read_tagged(block, index, SEPARATORS[format], advice) for index in range(len(block.lines)))
        return [[words, tags] for words, tags in lines if words]

    def _from_conllu(self, treebank: conllu.Treebank) -> list[Example]:
        # Whitespace always ends a predicted word, so a form such as "10 000" is learnt without it.
        words = [["".join(form.split()) for form in forms] for forms in treebank.cells.column(conllu.FORM)]
        return examples_of(words, treebank.gold_column(self.conllu_column()) if self.tagged else words)

    def count_labels(self, examples: list[Example]) -> Counter[str]:
        return cross_labels(Cells.of_text(joined_column(examples, 0)).sizes(), joined_column(examples, 1))

    def take_stock(self, labels: Counter[str], formats: dict[str, str]) -> Inventory:
        column = self.column_for(formats)
        return {"labels": sorted(labels), "column": column}

    @cached_property
    def tagger(self) -> Tagger:
        return Tagger(self.options, SegmentLabels(self.inventory["labels"]))

    def encode(self, examples: list[Example]) -> Chunk:
        words = joined_column(examples, 0)
        clusters = Cells.of_text(words)
        word_sizes = clusters.sizes()
        first_words = np.cumsum([0] + [len(example[0]) for example in examples[:-1]])
        return {
            "text": "".join(words),
            "lengths": clusters.lengths(),
            "sizes": np.add.reduceat(word_sizes, first_words, dtype=np.uint32),
            "gold": self.tagger.labels.encode(word_sizes, joined_column(examples, 1)),
        }

    def stages(self) -> list[Stage]:
        return [Train("tagger", self.tagger.size, self.tagger.searches)]

    def predictor(self, tables: Tables) -> "Segmenter":
        return Segmenter(TrainedTagger(self.tagger, tables["tagger"]), self.conllu_column(), self.settings)

    def compare(self, gold: list[Example], predicted: list[Example]) -> Counts:
        return count_words(gold, predicted)

    def scores(self, counts: Counts) -> Scores:
        return word_scores(counts, self.tagged)

    @property
    def headline(self) -> str:
        return "joint_f1" if self.tagged else "seg_f1"


class Segmenter(Predictor):
    def __init__(self, trained: TrainedTagger, tag_field: int, settings: Settings) -> None:
        self._trained, self._settings = trained, settings
        self._writer = WordWriter(trained.tagger.labels.closing_kinds())
        self._tag_field = tag_field

    def tokens(self, texts: list[str]) -> list[list[Token]]:
        cells = Cells.of_text(texts)
        return self._writer.tokens(texts, cells, self._trained.decode(cells, cells.gaps()))

    def annotate(self, examples: list[Example]) -> list[Example]:
        sentences = self.tokens(["".join(words) for words, _ in examples])
        return [[[t.text for t in tokens], [t.tag or "" for t in tokens]] for tokens in sentences]

    def render(self, block: Block, format: str) -> str:
        output = self._settings.output
        if output == "jsonl":
            return "".join(map(json_line, self.tokens(block.lines)))
        if output == "conllu":
            return conllu.conllu_sentences(block, enumerate(self.tokens(block.lines)), self._tag_field)
        cells = Cells.of_text(block.lines)
        return self._writer.lines(cells, self._trained.decode(cells, cells.gaps()))
