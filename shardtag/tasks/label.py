"""Any sequence labelling of given tokens: POS tagging, chunking, named entities."""

import itertools
import logging
from collections import Counter
from collections.abc import Iterator
from functools import cached_property, partial
from typing import Any, ClassVar

from shardtag.corpus import conllu, schemes
from shardtag.corpus.cells import Cells
from shardtag.corpus.columns import looks_tabular, mostly_short, read_columns
from shardtag.corpus.formats import SEPARATORS, columns_in, looks_like_conllu, tagged_format
from shardtag.corpus.ready_made import looks_like_crfsuite, read_crfsuite, read_feature_records
from shardtag.corpus.records import cells_of_rows, labelled_rows, looks_like_records, read_records, usual_width
from shardtag.corpus.scores import Counts, Scores, count_segments, label_scores
from shardtag.corpus.sources import Block, Source
from shardtag.corpus.tagged import read_tagged
from shardtag.errors import ShardtagError
from shardtag.tasks.labeller import Labeller, ReadyMadeLabeller
from shardtag.tasks.options import built_in_template
from shardtag.tasks.predictor import Calibration
from shardtag.tasks.stages import Chunk, Stage, Tables, Train
from shardtag.tasks.tagger import ReadyMadeTagger, Tagger
from shardtag.tasks.task import Inventory, Task
from shardtag.tasks.trained_tagger import TrainedTagger

log = logging.getLogger(__name__)

READY_MADE = 0  # in place of a width


def width_of(format: str) -> int:
    """How many columns a file's examples have. Like a column file, records with answers are "jsonl=N"."""
    if format.startswith("jsonl="):
        return int(format.partition("=")[2])
    return READY_MADE if format == "crfsuite" else columns_in(format) or 2


class Label(Task):
    """An example is the columns that features read, the words first, or one of ready-made features; then the labels."""

    defaults: ClassVar[dict[str, Any]] = {"average": True, "mixing": "momentum", "dropout": 0.3, "shuffle": True}
    default_templates = ("label",)
    gold_formats = ("columns", "conllu", "crfsuite", *SEPARATORS)
    input_formats = ("columns", "conllu", "crfsuite", "text")
    usual_calibration = Calibration(0.27, 0.995)

    def open(self, source: Source, gold: bool) -> tuple[str, Iterator[Block]]:
        format, blocks = super().open(source, gold)
        if format != "jsonl" or not gold:
            return format, blocks
        blocks, ahead = itertools.tee(blocks)
        width = next((width for width in map(usual_width, ahead) if width is not None), 2)
        return f"jsonl={width and max(width, 2)}", blocks

    def recognise(self, sample: list[str], gold: bool) -> str:
        if self.ready_made:
            return "jsonl" if looks_like_records(sample) else "crfsuite" if "\t" in "".join(sample) else "text"
        if looks_like_conllu(sample):
            return "conllu"
        if looks_like_crfsuite(sample) and not self.inventory:
            return "crfsuite"
        if gold:
            # Columns of labels such as B_NP could pass for tagged text, but the words beside them could not.
            first_items = [line.split()[0] for line in sample]
            return (tagged_format(first_items) and tagged_format(sample)) or "columns"
        if self.columns > 1 or (self.inventory["format"] == "columns" and mostly_short(sample)):
            return "columns"
        return "columns" if looks_tabular(sample) else "text"

    def read(self, block: Block, format: str) -> Cells:
        if width_of(format) == READY_MADE:
            self.check_takes_ready_made(block)
            return read_crfsuite(block, gold=True) if format == "crfsuite" else read_feature_records(block)
        if self.ready_made:
            self.check_words_suffice(block)
        if format.startswith("jsonl"):
            width = self.columns + 1 if self.inventory else width_of(format)
            return cells_of_rows(list(filter(None, read_records(block, partial(labelled_rows, width=width)))), width)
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

    def check_takes_ready_made(self, block: Block) -> None:
        if self.inventory and not self.ready_made:
            raise block.fault(0, "these are ready-made features, and the model was not trained on such")

    def check_words_suffice(self, block: Block) -> None:
        if self.inventory and (cause := self.needs_more_than_words):
            raise block.fault(0, cause)

    @property
    def needs_more_than_words(self) -> str | None:
        if self.ready_made:
            return "the model reads ready-made features, as JSON Lines or in CRFsuite's format"
        if self.columns > 1:
            advice = "a model for plain text learns from words and labels alone"
            return f"the model reads {self.columns} columns a token, so it needs a column file; {advice}"
        return None

    @property
    def ready_made(self) -> bool:
        return self.inventory.get("format") == "features"

    @staticmethod
    def check_columns(block: Block, cells: Cells, allowed: list[int]) -> None:
        if cells.tokens and cells.columns not in allowed:
            cause = f"expected {' or '.join(map(str, allowed))} columns, found {cells.columns}"
            raise block.fault(int(cells.lines()[0]), cause)

    def count_labels(self, examples: Cells) -> Counter[str]:
        return schemes.count_labels(examples)

    def take_stock(self, labels: Counter[str], formats: dict[str, str]) -> Inventory:
        widths = {width_of(format): name for format, name in formats.items()}
        if len(widths) > 1:
            found = " and ".join(f"{name} has {width or 'ready-made features'}" for width, name in widths.items())
            raise ShardtagError(f"the files must have the same columns, but {found}")
        if READY_MADE in widths and self.options.template != built_in_template("label"):
            log.warning("a template has no effect on ready-made features")
        scheme, names = schemes.recognise_scheme(labels)
        tabular = min(widths) > 2 or any(map(columns_in, formats))
        return {
            "labels": names,
            "scheme": scheme if self.options.spans else "tags",
            "columns": max(min(widths) - 1, 1),
            "format": "features" if READY_MADE in widths else "columns" if tabular else "text",
            "column": self.column_for(formats),
        }

    def widened(self, earlier: Inventory, fresh: Inventory) -> Inventory:
        old, new = (
            "ready-made features" if each["format"] == "features" else f"{each['columns']} column(s) a token"
            for each in (earlier, fresh)
        )
        if old != new:
            raise ShardtagError(f"--init: the model reads {old}, and the data has {new}")
        spelling = {earlier["scheme"], fresh["scheme"]}
        # Data with no long spans passes for plain tags.
        new_labels = {*fresh["labels"]} - {*earlier["labels"], "O"}
        fits = fresh["scheme"] == "tags" and all(schemes.split_label(label, True)[0] != "O" for label in new_labels)
        if not fits and len(spelling) > 1 and spelling != {"BIO", "IOB1"}:
            raise ShardtagError(f"--init: the model's labels are {earlier['scheme']}, and the data's {fresh['scheme']}")
        kept = {name: earlier[name] for name in ("scheme", "columns", "format")}
        return {**fresh, "labels": sorted({*earlier["labels"], *fresh["labels"]}), **kept}

    @property
    def columns(self) -> int:
        """How many the features read."""
        return int(self.inventory["columns"])

    @cached_property
    def scheme(self) -> schemes.Scheme:
        return schemes.Scheme(self.inventory["scheme"], self.inventory["labels"])

    @cached_property
    def tagger(self) -> Tagger:
        if self.ready_made:
            return ReadyMadeTagger(self.options, self.scheme.segment_labels)
        return Tagger(self.options, self.scheme.segment_labels, self.columns)

    def encode(self, examples: Cells) -> Chunk:
        return {**self.tagger.chunk_of(examples.pick([*range(self.columns)])), "gold": self.scheme.encode(examples)}

    def stages(self) -> list[Stage]:
        return [Train("tagger", self.tagger.labels.names, self.tagger.searches)]

    def predictor(self, tables: Tables) -> Labeller:
        return (ReadyMadeLabeller if self.ready_made else Labeller)(self, TrainedTagger(self.tagger, tables["tagger"]))

    def compare(self, gold: Cells, predicted: Cells, tables: Tables) -> Counts:
        return count_segments(gold, predicted, self.scheme.spans)

    def scores(self, counts: Counts) -> Scores:
        return label_scores(counts, self.scheme.spans)

    @property
    def headline(self) -> str:
        return "f1" if self.scheme.spans else "accuracy"
