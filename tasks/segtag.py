"""Joint word segmentation and tagging: each grapheme cluster gets a BMES x tag label."""

from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any, ClassVar

from shardtag.corpus import conllu
from shardtag.corpus.cells import Cells
from shardtag.corpus.formats import SEPARATORS, looks_like_conllu, tagged_format
from shardtag.corpus.numbering import numbered
from shardtag.corpus.scores import Counts, Scores, count_words, word_scores
from shardtag.corpus.segments import SegmentLabels, cross_labels
from shardtag.corpus.sources import Block
from shardtag.corpus.tagged import read_tagged
from shardtag.corpus.tokens import Token, json_line
from shardtag.corpus.words import WordWriter
from shardtag.decoding.search import Search
from shardtag.features.lexicon import Lexicon, count_lexicon
from shardtag.features.store import Store
from shardtag.features.tally import Tally
from shardtag.features.template import parse_template
from shardtag.tasks.examples import cells_of, chunk_of
from shardtag.tasks.settings import Settings
from shardtag.tasks.stages import Chunk, Gather, Stage, Tables, Train
from shardtag.tasks.tagger import Tagger, TrainedTagger
from shardtag.tasks.task import Inventory, Predictor, Task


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
    tagged: ClassVar[bool] = True
    _learning_tagger: Tagger | None = None

    @classmethod
    def check_template(cls, text: str, source: str) -> None:
        parse_template(text, source=source, lexicon=True)

    def recognise(self, sample: list[str], gold: bool) -> str:
        return "conllu" if looks_like_conllu(sample) else tagged_format(sample) or "tagged"

    def read(self, block: Block, format: str) -> Cells:
        if format == "conllu":
            return self._from_conllu(conllu.Treebank(block))
        advice = "; for words without tags, use the task seg" if self.tagged else "; or use --format words"
        return read_tagged(block, SEPARATORS[format], advice)

    def _from_conllu(self, treebank: conllu.Treebank) -> Cells:
        # Whitespace always ends a predicted word, so a form such as "10 000" is learnt without it.
        words = [["".join(form.split()) for form in forms] for forms in treebank.cells.column(conllu.FORM)]
        if self.tagged:
            treebank.check_filled(self.conllu_column())
        return Cells.of_columns(words, treebank.cells.column(self.conllu_column()))

    def count_labels(self, examples: Cells) -> Counter[str]:
        return cross_labels(examples.clusters()[1], *numbered(examples, 1))

    def take_stock(self, labels: Counter[str], formats: dict[str, str]) -> Inventory:
        return {"labels": sorted(labels), "column": self.column_for(formats)}

    @cached_property
    def labels(self) -> SegmentLabels:
        return SegmentLabels(self.inventory["labels"])

    def encode(self, examples: Cells) -> Chunk:
        clusters, sizes = examples.clusters()
        return {**chunk_of(clusters), "gold": self.labels.encode(sizes, *numbered(examples, 1))}

    def stages(self) -> list[Stage]:
        train = Train("tagger", Tagger(self.options, self.labels).size, self._searches)
        reads_lexicon = parse_template(self.options.template, 1, lexicon=True).reads_lexicon
        return [Gather("lexicon", self._count_words, bytes_per_token=4), train] if reads_lexicon else [train]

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

    def predictor(self, tables: Tables) -> "Segmenter":
        trained = TrainedTagger(self._tagger(tables, held_out=False), tables["tagger"])
        return Segmenter(trained, self.conllu_column(), self.settings)

    def compare(self, gold: Cells, predicted: Cells) -> Counts:
        return count_words(gold, predicted)

    def scores(self, counts: Counts) -> Scores:
        return word_scores(counts, self.tagged)

    @property
    def headline(self) -> str:
        return "joint_f1" if self.tagged else "seg_f1"


class Segmenter(Predictor):
    def __init__(self, trained: TrainedTagger, tag_field: int, settings: Settings) -> None:
        self.trained, self._settings = trained, settings
        self._writer = WordWriter(trained.tagger.labels.closing_kinds())
        self._tag_field = tag_field

    def tokens(self, texts: list[str]) -> list[list[Token]]:
        cells = Cells.of_text(texts)
        return self._writer.tokens(texts, cells, self.trained.decode(cells, cells.gaps()))

    def annotate(self, examples: Cells) -> Cells:
        cells = Cells.of_text(list(map("".join, examples.column(0))))
        return self._writer.words(cells, self.trained.decode(cells))

    def render(self, block: Block, format: str) -> str:
        output = self._settings.output
        if output == "jsonl":
            return "".join(map(json_line, self.tokens(block.lines)))
        if output == "conllu":
            return conllu.conllu_sentences(block, enumerate(self.tokens(block.lines)), self._tag_field)
        cells = Cells.of_text(block.lines)
        return self._writer.lines(cells, self.trained.decode(cells, cells.gaps()))
