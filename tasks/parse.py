"""Dependency parsing: a tagger, and a shift-reduce parser that learns from the tags that such a tagger gives."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from itertools import chain
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from shardtag.corpus import conllu, rows
from shardtag.corpus.cells import Cells
from shardtag.corpus.errors import ShardtagError
from shardtag.corpus.formats import looks_like_conllu
from shardtag.corpus.numbering import count_cells
from shardtag.corpus.schemes import Scheme
from shardtag.corpus.scores import Counts, Scores, count_arcs, tree_scores
from shardtag.corpus.sources import Block
from shardtag.corpus.tokens import Token, json_line, spaced_tokens
from shardtag.corpus.words import WordWriter
from shardtag.decoding.search import Search
from shardtag.features.parser_template import parse_parser_template, tagger_part
from shardtag.features.store import Store
from shardtag.tasks.examples import cells_of, chunk_of
from shardtag.tasks.jackknife import FOLDS, Jackknife, folds_of
from shardtag.tasks.label import Label
from shardtag.tasks.parser import Parser, Tree, learnable
from shardtag.tasks.stages import Chunk, Stage, Tables, Train
from shardtag.tasks.tagger import Tagger, TrainedTagger
from shardtag.tasks.task import Inventory, Predictor, Task

LONGEST = 50_000  # words in a sentence


def trees_of(examples: Cells) -> Iterator[Tree]:
    heads, relations = examples.column(examples.columns - 2), examples.column(examples.columns - 1)
    return ((list(map(int, numbers)), names) for numbers, names in zip(heads, relations, strict=True))


class Parse(Task):
    """An example is the words and the tags; with --gold-tags, the fine tags and morphology; the heads and relations."""

    defaults: ClassVar[dict[str, Any]] = {**Label.defaults, "search": "beam", "beam": 4, "merge": True, "prune": 0.5}
    default_templates = ("label", "parser")
    gold_formats = ("conllu",)
    input_formats = ("conllu", "text")
    settings_used = ("gold_tags", "no_punct")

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
        return "conllu" if looks_like_conllu(sample) or (sample and all("\t" in line for line in sample)) else "text"

    def read(self, block: Block, format: str) -> Cells:
        treebank = conllu.Treebank(block)
        check_lengths(block, treebank.cells)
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
        return {"labels": tags, "arcs": spare + arcs, "column": self.column_for(formats)}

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
        parser = Train("parser", self.parser.size, self._searches, bytes_per_token=500)
        if self.options.gold_tags:
            return [parser]
        tagger = self.tagger()
        folds = Train("folds", tagger.size, Jackknife(self.tagger).searches, passes=FOLDS - 1, kept=False)
        return [Train("tagger", tagger.size, tagger.searches), folds, parser]

    def _searches(self, weights: Store, tables: Tables, chunks: Iterable[Chunk]) -> Iterator[Search]:
        if self.options.gold_tags:
            return (self.parser.search(weights, cells_of(chunk), chunk) for chunk in chunks)
        # Tagging again in every epoch costs little beside parsing, and leaves the shards as they are.
        names, tagged = Cells.of_strings(self.scheme.names), Jackknife(self.tagger).tag(tables["folds"], chunks)
        return (self.parser.search(weights, words.with_column(names, tags), chunk) for chunk, words, tags in tagged)

    def predictor(self, tables: Tables) -> "TreeWriter":
        tagger = None if self.settings.gold_tags else TrainedTagger(self.tagger(), tables["tagger"])
        return TreeWriter(self, tagger, Store(tables["parser"], self.parser.size))

    def check_settings(self) -> None:
        super().check_settings()
        if self.options.gold_tags and not self.settings.gold_tags:
            raise ShardtagError("this model was trained with --gold-tags and has no tagger: add --gold-tags")

    def compare(self, gold: Cells, predicted: Cells) -> Counts:
        return count_arcs(gold, predicted, punctuation=not self.settings.no_punct)

    def scores(self, counts: Counts) -> Scores:
        return tree_scores(counts)

    @property
    def headline(self) -> str:
        return "las"


def check_lengths(block: Block, cells: Cells) -> None:
    sizes = cells.sizes()
    if sizes.max(initial=0) > LONGEST:
        line = cells.lines()[int(sizes[: sizes.argmax()].sum())]
        raise block.fault(int(line), f"this sentence has {sizes.max():,} words, and the limit is {LONGEST:,}")


class TreeWriter(Predictor):
    def __init__(self, task: Parse, tagger: TrainedTagger | None, weights: Store) -> None:
        self._task, self._tagger, self._weights = task, tagger, weights
        self._tag_names = Cells.of_strings(task.scheme.names)

    def _parse(self, cells: Cells) -> tuple[Cells, NDArray[np.uint16] | None, list[Tree]]:
        """The cells that the parser saw, the predicted tags, and the trees."""
        tags = None
        if self._tagger:
            words = cells.pick([0])
            cells = words.with_column(self._tag_names, tags := self._tagger.decode(words))
        return cells, tags, self._task.parser.decode(self._weights, cells)

    def annotate(self, examples: Cells) -> Cells:
        cells, _, trees = self._parse(examples.pick([*range(len(self._task.fields))]))
        heads = [list(map(str, heads)) for heads, _ in trees]
        return Cells.of_columns(cells.column(0), cells.column(1), heads, [relations for _, relations in trees])

    def render(self, block: Block, format: str) -> str:
        jsonl, fields = self._task.settings.output == "jsonl", self._task.fields
        if format == "text":
            if not self._tagger and block.text.strip():
                raise block.fault(0, "--gold-tags needs CoNLL-U with tags, and this is plain text")
            lines = [line + "\n" for line in block.lines]
            check_lengths(block, words := Cells.of_text(lines, words=True))
            sentences = self._tokens(words, lines) if words.tokens else [[] for _ in lines]
            if jsonl:
                return "".join(map(json_line, sentences))
            return conllu.conllu_sentences(block, enumerate(sentences), fields[1])
        treebank = conllu.Treebank(block)
        check_lengths(block, treebank.cells)
        if not self._tagger:
            treebank.check_filled(fields[1])
        if jsonl:
            return "".join(map(json_line, self._tokens(treebank.cells.pick(fields))))
        _, tags, trees = self._parse(treebank.cells.pick(fields))
        answers = [] if tags is None else [(fields[1], self._tag_names, tags)]
        answers.append((conllu.HEAD, *numbered(str(head) for heads, _ in trees for head in heads)))
        answers.append((conllu.DEPREL, *numbered(label for _, labels in trees for label in labels)))
        return rows.rewrite(treebank.cells, answers)

    def _tokens(self, cells: Cells, texts: list[str] | None = None) -> list[list[Token]]:
        seen, tags, trees = self._parse(cells)
        if texts is None or tags is None:
            sentences = list(map(spaced_tokens, seen.column(0), seen.column(1)))
        else:
            sentences = WordWriter([*self._task.scheme.names]).tokens(texts, cells, tags)
        return [
            [token._replace(head=head, deprel=deprel) for token, head, deprel in zip(tokens, *tree, strict=True)]
            for tokens, tree in zip(sentences, trees, strict=True)
        ]


def numbered(strings: Iterable[str]) -> tuple[Cells, NDArray[np.uint16]]:
    """The distinct strings, and each one's number among them."""
    numbers: dict[str, int] = {}
    labels = np.array([numbers.setdefault(string, len(numbers)) for string in strings], np.uint16)
    return Cells.of_strings(list(numbers)), labels
