"""Dependency parsing: a tagger, and a shift-reduce parser that learns from the tags that such a tagger gives."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from itertools import chain
from typing import Any, ClassVar

from shardtag.corpus import conllu
from shardtag.corpus.cells import Cells
from shardtag.corpus.formats import looks_like_conllu
from shardtag.corpus.numbering import count_cells
from shardtag.corpus.schemes import Scheme
from shardtag.corpus.scores import Counts, Scores, count_arcs, tree_scores
from shardtag.corpus.sources import Block
from shardtag.decoding.search import Search
from shardtag.errors import ShardtagError
from shardtag.features.parser_template import parse_parser_template, tagger_part
from shardtag.features.store import Store
from shardtag.tasks.examples import cells_of, chunk_of
from shardtag.tasks.jackknife import FOLDS, Jackknife, folds_of
from shardtag.tasks.label import Label
from shardtag.tasks.parser import Parser, learnable, trees_of
from shardtag.tasks.predictor import Calibration
from shardtag.tasks.stages import Chunk, Stage, Tables, Train
from shardtag.tasks.tagger import Tagger
from shardtag.tasks.task import Inventory, Task
from shardtag.tasks.trained_tagger import TrainedTagger
from shardtag.tasks.tree_writer import TreeWriter


class Parse(Task):
    """An example is the words and the tags; with --gold-tags, the fine tags and morphology; the heads and relations."""

    defaults: ClassVar[dict[str, Any]] = {**Label.defaults, "search": "beam", "beam": 4, "merge": True, "prune": 0.5}
    default_templates = ("label", "parser")
    gold_formats = ("conllu",)
    input_formats = ("conllu", "text")
    settings_used = ("gold_tags", "no_punct")
    answer_columns: ClassVar[dict[str, int]] = {"tag": 1, "relation": -1}
    usual_calibration = Calibration(0.85, 0.85)

    @classmethod
    def check_template(cls, text: str, source: str) -> None:
        super().check_template(tagger_part(text), source)
        parse_parser_template(text, 4, source)

    def check_options(self) -> None:
        if self.options.search != "beam":
            raise ShardtagError("parse has no exact search: use --search beam")
        if self.options.column not in (None, "upos", "xpos"):
            raise ShardtagError("parse takes its tags from --column upos or xpos")

    @property
    def fields(self) -> list[int]:
        """Those of CoNLL-U that the parser reads."""
        return [conllu.FORM, self.conllu_column(), *[conllu.XPOS, conllu.FEATS] * self.options.gold_tags]

    def recognise(self, sample: list[str], gold: bool) -> str:
        # Another table is better refused as bad CoNLL-U than parsed line by line.
        tabular = sample and all("\t" in line for line in sample)
        return "conllu" if gold or tabular or looks_like_conllu(sample) else "text"

    def read(self, block: Block, format: str) -> Cells:
        if format == "jsonl":
            treebank = conllu.treebank_of_records(block, [*self.fields, conllu.HEAD, conllu.DEPREL])
        else:
            treebank = conllu.Treebank(block)
        Parser.check_lengths(treebank.block, treebank.cells)
        treebank.check_filled(self.fields[1])
        heads = treebank.gold_heads()
        treebank.check_filled(conllu.DEPREL)
        return Cells.of_columns(*map(treebank.cells.column, self.fields), heads, treebank.cells.column(conllu.DEPREL))

    def count_labels(self, examples: Cells) -> Counter[str]:
        counts = Counter(chain.from_iterable(learnable(tree)[1] for tree in trees_of(examples)))
        return counts + Counter({f"tag {tag}": count for tag, count in count_cells(examples, 1).items()})

    def take_stock(self, labels: Counter[str], formats: dict[str, str]) -> Inventory:
        tags = sorted(label[4:] for label in labels if label.startswith("tag "))
        arcs = sorted(label for label in labels if not label.startswith("tag "))
        # Sentences of one word teach no way to join two.
        spare = ["right dep"] * all(arc.startswith("root ") for arc in arcs)
        return {"labels": tags, "arcs": spare + arcs, "column": self.options.column or "upos"}

    def widened(self, earlier: Inventory, fresh: Inventory) -> Inventory:
        tags, arcs = sorted({*earlier["labels"], *fresh["labels"]}), dict.fromkeys(earlier["arcs"] + fresh["arcs"])
        return {"labels": tags, "arcs": list(arcs), "column": fresh["column"]}

    @cached_property
    def scheme(self) -> Scheme:
        return Scheme("tags", self.inventory["labels"])

    def tagger(self, salt: str = "") -> Tagger:
        options = replace(self.options, search="exact", template=tagger_part(self.options.template))
        return Tagger(options, self.scheme.segment_labels, 1, salt)

    @cached_property
    def parser(self) -> Parser:
        return Parser(self.options, self.inventory["arcs"], len(self.fields))

    def encode(self, examples: Cells) -> Chunk:
        chunk = self.parser.encode(trees_of(examples))
        if self.options.gold_tags:
            return chunk | chunk_of(examples.pick([*range(len(self.fields))]))
        return (
            chunk
            | chunk_of(examples.pick([0]))
            | {"gold": self.scheme.encode(examples, 1), "folds": folds_of(examples)}
        )

    def stages(self) -> list[Stage]:
        parser = Train("parser", self.parser.names, self._searches, bytes_per_token=500)
        if self.options.gold_tags:
            return [parser]
        tagger = self.tagger()
        folds = Train("folds", tagger.labels.names, Jackknife(self.tagger).searches, passes=FOLDS - 1, kept=False)
        return [Train("tagger", tagger.labels.names, tagger.searches), folds, parser]

    def _searches(self, weights: Store, tables: Tables, chunks: Iterable[Chunk]) -> Iterator[Search]:
        if self.options.gold_tags:
            return (self.parser.search(weights, cells_of(chunk), chunk) for chunk in chunks)
        # Tagging again in every epoch costs little beside parsing, and leaves the shards as they are.
        names, tagged = Cells.of_strings(self.scheme.names), Jackknife(self.tagger).tag(tables["folds"], chunks)
        return (self.parser.search(weights, words.with_column(names, tags), chunk) for chunk, words, tags in tagged)

    def predictor(self, tables: Tables) -> TreeWriter:
        tagger = None if self.settings.gold_tags else TrainedTagger(self.tagger(), tables["tagger"])
        return TreeWriter(self, tagger, Store(tables["parser"], self.parser.size))

    def check_settings(self) -> None:
        super().check_settings()
        if self.options.gold_tags and not self.settings.gold_tags:
            advice = "add --gold-tags, or in Python, load it with gold_tags=True"
            raise ShardtagError(f"this model was trained with --gold-tags and has no tagger: {advice}")

    def compare(self, gold: Cells, predicted: Cells, tables: Tables) -> Counts:
        return count_arcs(gold, predicted, punctuation=not self.settings.no_punct)

    def scores(self, counts: Counts) -> Scores:
        return tree_scores(counts)

    @property
    def headline(self) -> str:
        return "las"
