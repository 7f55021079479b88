"""Joint word segmentation and tagging: each grapheme cluster gets a BMES x tag label."""

import logging
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from shardtag.corpus import conllu
from shardtag.corpus.cells import Cells
from shardtag.corpus.columns import looks_labelled
from shardtag.corpus.formats import SEPARATORS, columns_in, looks_like_conllu, tagged_format
from shardtag.corpus.numbering import numbered
from shardtag.corpus.records import Record, cells_of_rows, labelled_rows, read_records, word_rows
from shardtag.corpus.scores import Counts, Scores, count_words, word_scores
from shardtag.corpus.segments import SegmentLabels, cross_labels
from shardtag.corpus.sources import Block, Source
from shardtag.corpus.tagged import read_tagged
from shardtag.decoding.search import Search
from shardtag.errors import DataError
from shardtag.features.lexicon import LEXICON_FOLDS, Lexicon, count_lexicon, word_keys
from shardtag.features.store import Store
from shardtag.features.table import Table
from shardtag.features.tally import Tally
from shardtag.features.template import parse_template
from shardtag.tasks.examples import cells_of, chunk_of
from shardtag.tasks.predictor import Calibration
from shardtag.tasks.segmenter import Segmenter
from shardtag.tasks.stages import Chunk, Gather, Stage, Tables, Train
from shardtag.tasks.tagger import Tagger
from shardtag.tasks.task import Inventory, Task
from shardtag.tasks.trained_tagger import TrainedTagger

log = logging.getLogger(__name__)

_SPACED_FORM = re.compile(r"^\d+\t(\S+ [^\t\n]+)\t", re.MULTILINE)


class SegTag(Task):
    """An example has the columns word and tag."""

    defaults: ClassVar[dict[str, Any]] = {
        "average": True,
        "mixing": "momentum",
        "trigger": "cost",
        "shuffle": True,
        "prune": 0.5,
    }
    default_templates = ("segtag",)
    gold_formats: ClassVar[tuple[str, ...]] = (*SEPARATORS, "conllu")
    input_formats = ("text",)
    settings_used = ("dictionary", "vocabulary")
    usual_calibration = Calibration(0.5, 0.99)
    tagged: ClassVar[bool] = True
    _learning_tagger: Tagger | None = None

    @classmethod
    def check_template(cls, text: str, source: str) -> None:
        parse_template(text, source=source, lexicon=True)

    def open(self, source: Source, gold: bool) -> tuple[str, Iterator[Block]]:
        format, blocks = super().open(source, gold)
        if columns_in(format):
            advice = "" if self.tagged else ", or if these are sentences, --format words"
            raise DataError(source.name, 1, f"this is a labelled token a line: use the task label{advice}")
        return format, map(_warned_if_spaced, blocks) if format == "conllu" else blocks

    def recognise(self, sample: list[str], gold: bool) -> str:
        if looks_like_conllu(sample):
            return "conllu"
        return tagged_format(sample) or ("columns" if looks_labelled(sample) else self.gold_formats[0])

    def read(self, block: Block, format: str) -> Cells:
        if format == "conllu":
            return self._from_conllu(conllu.Treebank(block))
        if format == "jsonl":
            return cells_of_rows(list(filter(None, read_records(block, self._rows_in))), 2)
        advice = "; for words without tags, use the task seg" if self.tagged else "; or use --format words"
        return read_tagged(block, SEPARATORS[format], advice)

    def _rows_in(self, record: Record) -> list[list[str]]:
        rows = labelled_rows(record, 2) if self.tagged else word_rows(record)
        return [["".join(row[0].split()), row[-1]] for row in rows]

    def _from_conllu(self, treebank: conllu.Treebank) -> Cells:
        # Whitespace always ends a predicted word, so a form such as "10 000" is learnt without it.
        words = [["".join(form.split()) for form in forms] for forms in treebank.cells.column(conllu.FORM)]
        if self.tagged:
            treebank.check_filled(self.conllu_column())
        return Cells.of_columns(words, treebank.cells.column(self.conllu_column()))

    def texts(self, examples: Cells) -> list[str]:
        return list(map("".join, examples.column(0)))

    def count_labels(self, examples: Cells) -> Counter[str]:
        return cross_labels(examples.clusters()[1], *numbered(examples, 1))

    def take_stock(self, labels: Counter[str], formats: dict[str, str]) -> Inventory:
        return {"labels": sorted(labels), "column": self.column_for(formats)}

    def widened(self, earlier: Inventory, fresh: Inventory) -> Inventory:
        return {**fresh, "labels": sorted({*earlier["labels"], *fresh["labels"]})}

    @cached_property
    def labels(self) -> SegmentLabels:
        return SegmentLabels(self.inventory["labels"])

    def encode(self, examples: Cells) -> Chunk:
        clusters, sizes = examples.clusters()
        return {**chunk_of(clusters), "gold": self.labels.encode(sizes, *numbered(examples, 1))}

    def stages(self) -> list[Stage]:
        train = Train("tagger", Tagger(self.options, self.labels).labels.names, self._searches)
        reads_lexicon = parse_template(self.options.template, 1, lexicon=True).reads_lexicon
        counted = ["longer", *(f"{fold} {kind}" for kind in self.labels.kinds for fold in range(LEXICON_FOLDS))]
        return [Gather("lexicon", counted, self._count_words, bytes_per_token=4), train] if reads_lexicon else [train]

    def _count_words(self, tables: Tables, chunks: Iterable[Chunk]) -> Tally:
        counts, kinds = Tally(), self.labels.closing_kind_numbers()
        for chunk in chunks:
            count_lexicon(cells_of(chunk), kinds[chunk["gold"]], counts)
        return counts

    def _searches(self, weights: Store, tables: Tables, chunks: Iterable[Chunk]) -> Iterator[Search]:
        # A task trains on one lexicon, and a process may map many shards.
        self._learning_tagger = self._learning_tagger or self._tagger(tables, held_out=True)
        return self._learning_tagger.searches(weights, tables, chunks)

    def _tagger(self, tables: Tables, held_out: bool) -> Tagger:
        lexicon = Lexicon(tables["lexicon"], self.labels.kinds, held_out) if "lexicon" in tables else None
        return Tagger(self.options, self.labels, lexicon=lexicon)

    def predictor(self, tables: Tables) -> Segmenter:
        trained = TrainedTagger(self._tagger(tables, held_out=False), tables["tagger"])
        return Segmenter(trained, self.conllu_column(), self.settings, self.calibration)

    def compare(self, gold: Cells, predicted: Cells, tables: Tables) -> Counts:
        if self.settings.vocabulary is not None:
            vocabulary = self._given_vocabulary
        elif "lexicon" in tables:
            vocabulary = _words_of(tables["lexicon"])
        else:
            return count_words(gold, predicted)
        keys = word_keys(Cells.of_text([word for words in gold.column(0) for word in words]))
        after = np.searchsorted(vocabulary, keys, "right")
        return count_words(gold, predicted, after == np.searchsorted(vocabulary, keys))

    @cached_property
    def _given_vocabulary(self) -> NDArray[np.uint64]:
        return np.unique(word_keys(Cells.of_text((self.settings.vocabulary or "").split())))

    def scores(self, counts: Counts) -> Scores:
        return word_scores(counts, self.tagged)

    @property
    def headline(self) -> str:
        return "joint_f1" if self.tagged else "seg_f1"


def _warned_if_spaced(block: Block) -> Block:
    if block.first_line == 1 and (form := _SPACED_FORM.search(block.text)):
        log.warning("%s: %r counts as one word, but in raw text a space always ends a word", block.source, form[1])
    return block


@lru_cache(maxsize=1)  # scoring asks again for every block
def _words_of(lexicon: Table) -> NDArray[np.uint64]:
    """Its keys, without those that have only label 0, and so only start longer words."""
    return lexicon.where(lexicon.labels > 0).keys
