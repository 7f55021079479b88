"""Applying a `segtag` or `seg` model."""

import itertools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shardtag.corpus import conllu
from shardtag.corpus.cells import Cells
from shardtag.corpus.records import Known, Record, word_rows
from shardtag.corpus.sources import Block
from shardtag.corpus.tokens import Candidate, Token, ranked, spaced_tokens, tagged_line
from shardtag.corpus.words import WordWriter
from shardtag.tasks.constraints import MaskMaker, Masks, offsets, placed
from shardtag.tasks.dictionary import Dictionary
from shardtag.tasks.predictor import Batch, Calibration, Chances, Decision, Predictor, UnmetConstraint
from shardtag.tasks.settings import Settings
from shardtag.tasks.trained_tagger import FREE, Labels, TrainedTagger

GivenTags = dict[tuple[int, int], str]  # by sentence and offset; the model need not know them


class Segmenter(Predictor):
    def __init__(self, trained: TrainedTagger, tag_field: int, settings: Settings, calibration: Calibration) -> None:
        super().__init__(settings, calibration)
        self.trained, self._labels, self._tag_field = trained, trained.tagger.labels, tag_field
        self._tagged = self._labels.kinds != [""]
        self._writer = WordWriter(self._labels.closing_kinds())
        self._dictionary = Dictionary(settings.dictionary, self._labels.kinds) if settings.dictionary else None

    def of_texts(self, texts: list[str]) -> Batch:
        return Batch(Cells.of_text(texts), texts)

    def of_file(self, block: Block, format: str) -> Batch:
        return self.of_texts(block.lines)

    def tokens_in(self, record: Record) -> list[str]:
        return [row[0] for row in word_rows(record)]

    def of_tokens(self, sentences: list[Any]) -> Batch:
        known = [[Known(t.start, t.end) for t in spaced_tokens(words, words)] for words in sentences]
        return self.of_texts(list(map(" ".join, sentences)))._replace(known=known)

    def of_examples(self, examples: Cells) -> tuple[Batch, list[list[Token]]]:
        gold = list(map(spaced_tokens, examples.column(0), examples.column(1), itertools.repeat(0)))
        return self.of_texts(list(map("".join, examples.column(0)))), gold

    def _constraints(self, batch: Batch) -> tuple[Masks, GivenTags]:
        cells = batch.cells
        if not batch.known and not self._dictionary:
            return FREE if cells.tokens == cells.characters else Masks(cells.gaps()), {}
        maker, tags = MaskMaker(cells.gaps(), self.trained.tagger.structure.masks, self._labels.having), GivenTags()
        (starts, ends), sentences = offsets(batch), np.repeat(np.arange(cells.sentences), cells.sizes()).tolist()
        given, cuts = dict[int, int](), set[int]()

        def force(first: int, end: int, tag: str | None) -> None:
            tag = tag if self._tagged else None
            kind = tag if tag in (self._labels.long_kinds if end - first > 1 else self._labels.kinds) else None
            for cell, place in enumerate("S" if end - first == 1 else f"B{'M' * (end - first - 2)}E", first):
                maker.restrict(cell, place, kind)
            if tag and tags.setdefault((sentences[first], int(starts[first])), tag) != tag:
                raise UnmetConstraint(sentences[first], "one word is given two tags")

        for _, first, end, known in placed(batch, starts, ends):
            if first < end:
                force(first, end, known.tag)
                given[first] = end
            elif first < cells.tokens:
                maker.restrict(first, "BS", None)
                cuts.add(first)
        if self._dictionary and self._labels.long_kinds:
            for first, end, tag in self._dictionary.words(cells, "".join(batch.texts or []), given, cuts):
                if (sentences[first], int(starts[first])) not in tags:
                    force(first, end, tag)
        return maker.masks(), tags

    def _words(self, batch: Batch, labels: Labels, tags: GivenTags) -> list[list[Token]]:
        sentences = self._writer.tokens(batch.texts or [], batch.cells, labels)
        singles = {}
        if self._dictionary and self._tagged:
            singles = self._dictionary.single_tags(token.text for tokens in sentences for token in tokens)
        for number, tokens in enumerate(sentences if tags or singles else ()):
            for index, token in enumerate(tokens):
                if tag := tags.get((number, token.start)) or singles.get(token.text):
                    tokens[index] = token._replace(tag=tag)
        return sentences

    def tokens(self, batch: Batch) -> list[list[Token]]:
        masks, tags = self._constraints(batch)
        return self._words(batch, self.trained.decode(batch.cells, masks), tags)

    def nbest(self, batch: Batch, n: int) -> list[list[Candidate]]:
        masks, tags = self._constraints(batch)
        paths, scores = self.trained.nbest(batch.cells, masks, n)
        return ranked(scores, (self._words(batch, labels, tags) for labels in paths))

    def weigh(self, batch: Batch) -> tuple[list[list[Token]], Chances]:
        """A word's probability is that of its bounds and its tag together."""
        masks, tags = self._constraints(batch)
        labels = self.trained.decode(batch.cells, masks)
        firsts = np.flatnonzero(self._labels.starts_segment[labels])

        def chances(temperature: float) -> NDArray[np.float64]:
            marginals, onward = self.trained.posterior(batch.cells, masks, labels, temperature)
            onward[firsts] = marginals[firsts, labels[firsts]]
            return np.multiply.reduceat(onward, firsts)

        return self._words(batch, labels, tags), chances

    def explain(self, batch: Batch) -> list[list[Decision]]:
        labels = self.trained.decode(batch.cells, self._constraints(batch)[0])
        return self.trained.explain(batch.cells, labels, [name.removesuffix("-") for name in self._labels.names])

    def annotate(self, examples: Cells) -> Cells:
        batch = self.of_texts(list(map("".join, examples.column(0))))
        if not self._dictionary:
            return self._writer.words(batch.cells, self.trained.decode(batch.cells))
        sentences = self.tokens(batch)
        return Cells.of_columns([[t.text for t in s] for s in sentences], [[t.tag or "" for t in s] for s in sentences])

    def render_plain(self, block: Block, format: str) -> str:
        if self.settings.output == "conllu":
            return conllu.conllu_sentences(block, enumerate(self.each(self.tokens, block, format)), self._tag_field)
        if self._dictionary or format == "jsonl":
            return "".join(map(tagged_line, self.each(self.tokens, block, format)))
        cells = Cells.of_text(block.lines)
        return self._writer.lines(cells, self.trained.decode(cells, Masks(cells.gaps())))
