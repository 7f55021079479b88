"""The Tokenizer: it joins a text's pre-tokens into tokens, as its corpus had them. Its sentences are the paragraphs."""

import itertools
from collections import Counter
from dataclasses import replace
from functools import cache

import numpy as np
from numpy.typing import NDArray

from shardtag.components.caseless import CaseDecoder
from shardtag.components.choice.editing import collect_edits, count_edits
from shardtag.components.component import BY_PARAGRAPH, Annotator
from shardtag.components.explanation import Decision
from shardtag.components.label_set import LabelSet, LearntTokenization
from shardtag.components.sequence.component import SequenceComponent
from shardtag.components.sequence.decoder import Decoder
from shardtag.components.stages import Chunk, Stage, Tables, packed
from shardtag.components.tokenizer.gold import NEXT_TOKEN, NEXT_WORD, gold_forms, paragraph_sizes
from shardtag.components.tokenizer.memo import Memo
from shardtag.components.tokenizer.pre_tokens import COLUMNS, PreTokens
from shardtag.corpus.batch import SPACE, TOKEN, WORD, Batch, Marks
from shardtag.corpus.labels.segments import LabelCounts, SegmentLabels, first_tokens, sizes_of
from shardtag.corpus.lines import divided
from shardtag.corpus.spacing import detokenized, detokenized_spaces
from shardtag.corpus.stats import CorpusStats
from shardtag.text.cells import Cells
from shardtag.text.edits import KEEP
from shardtag.text.packing import contiguous
from shardtag.text.pre_tokens import pre_tokens_of

LABELS = SegmentLabels(["B-", "M-", "E-", "S-"])


def _undecided(pre_tokens: PreTokens, tokenization: LearntTokenization) -> tuple[NDArray[np.intp], Cells]:
    """Return the pre-tokens that may be joined, and their cells.

    A pre-token with spaces on both sides needs no decision, unless tokens may contain spaces.
    """
    opens = pre_tokens.opens_paragraph if tokenization.spaced else pre_tokens.opens_paragraph | pre_tokens.after_space
    chosen = np.flatnonzero(~(opens & np.roll(opens, -1)))
    cells = pre_tokens.cells(chosen, sizes_of(opens[chosen]))
    return chosen, contiguous(cells) if tokenization.spaced else cells


class Tokenizer(SequenceComponent):
    """If no token of the corpus has several pre-tokens, there is nothing to learn."""

    name = weights_name = "tokenizer"
    lexicon_name = "tokens"
    writes = (WORD,)
    learns_from = (TOKEN, SPACE)
    sections = ("tokenizer",)
    columns = COLUMNS
    fixed_options = BY_PARAGRAPH
    max_epochs = 12
    labels = LABELS

    def normalised(self, gold: Batch) -> Batch:
        """Tokens that come without their text are detokenized."""
        if SPACE not in gold.layers:
            sentences = [[" ".join(word.split()) or "_" for word in sentence] for sentence in gold.words.column(0)]
            spaces = list(map(detokenized_spaces, sentences))
            gold = gold.with_layers(word=Cells.of_columns(sentences), space=Cells.of_columns(spaces))
        return gold if TOKEN in gold.layers else gold.with_layers(token=gold.words)

    def count(self, gold: Batch) -> LabelCounts:
        tokens = gold.layers[TOKEN]
        forms, _, expansions = gold_forms(gold)
        pairs = [pair for sentence in zip(forms, expansions, strict=True) for pair in zip(*sentence, strict=True)]
        *_, owners = pre_tokens_of(Cells.of_columns(forms), False)
        counts = {
            "all": tokens.tokens,
            "long": int((tokens.clusters()[1] > 1).sum()),
            "joined": int((np.bincount(owners) > 1).sum()),
            "spaced": sum(" " in form for form, _ in pairs),
        }
        several = [(form, words) for form, words in pairs if NEXT_WORD in words or NEXT_TOKEN in words]
        return Counter({("tokens", name): n for name, n in counts.items()}) + count_edits("expansion", several, KEEP)

    def collect(self, found: LabelSet, stats: CorpusStats, earlier: LabelSet | None) -> LabelSet:
        """A model that goes on learning tokenizes as it did."""
        before = earlier or LabelSet([])
        total, long, joined, spaced = (stats.labels["tokens", name] for name in ("all", "long", "joined", "spaced"))
        by_character = 1000 * long <= total
        tokenization = before.cutting or LearntTokenization(
            by_character, joins=joined > 0 and not by_character, spaced=5000 * spaced > total, short=2 * long < total
        )
        if tokenization.by_character:
            return replace(found, cutting=tokenization)
        expansions = collect_edits("expansion", stats, before.expansions, KEEP)
        return replace(found, cutting=tokenization, expansions=expansions)

    @property
    def _tokenization(self) -> LearntTokenization:
        assert self.inventory.cutting
        return self.inventory.cutting

    def encode(self, gold: Batch) -> Chunk:
        if not self._tokenization.joins:
            return {}
        tokens, spaces = (gold.layers[layer].column(0) for layer in (TOKEN, SPACE))
        # Some corpora have a space after every token, which real text never has.
        for number in range(1, len(spaces), 2):
            if all(spaces[number]):
                spaces[number][:-1] = detokenized_spaces(tokens[number])[:-1]
        batch = detokenized(gold.with_layers(**{SPACE: Cells.of_columns(spaces)}), paragraph_sizes(spaces))
        assert batch.texts is not None and batch.division
        pre_tokens = PreTokens(batch.texts, False)
        chosen, cells = _undecided(pre_tokens, self._tokenization)
        opens = np.isin(pre_tokens.starts[chosen], batch.division.starts)
        opens[first_tokens(cells.sizes())] = True
        sizes = sizes_of(opens).astype(np.uint32)
        return {"cells": packed(cells), "gold": LABELS.encode(sizes, [""], np.zeros(len(sizes), np.intp))}

    def stages(self) -> list[Stage]:
        return super().stages() if self._tokenization.joins else []

    def annotator(self, tables: Tables) -> Annotator:
        decoder = CaseDecoder(self, lambda tokenizer: tokenizer.decoder(tables)) if self._tokenization.joins else None
        return TrainedTokenizer(decoder, self._tokenization)


def _memo(decoder: Decoder) -> Memo:
    return Memo(decoder.decode, decoder.model.template, COLUMNS)


class TrainedTokenizer(Annotator):
    """Words that are given stay as they are."""

    def __init__(self, decoder: CaseDecoder | None, tokenization: LearntTokenization) -> None:
        self._decoder = decoder
        self._tokenization = tokenization
        self._memo_of = cache(_memo)

    def annotate(self, batch: Batch) -> Batch:
        if WORD in batch.layers:
            return batch
        assert batch.texts is not None
        pre_tokens = PreTokens(batch.texts, self._tokenization.by_character)
        opens = np.ones(len(pre_tokens.starts), bool)
        if self._decoder:
            chosen, cells, is_uniform = self._input(pre_tokens)
            labels = self._decoder.for_tokens(lambda each, part, _: self._memo_of(each).decode(part), cells, is_uniform)
            opens[chosen] = LABELS.starts_segment[labels]
        starts, ends = pre_tokens.starts[opens], pre_tokens.ends[np.roll(opens, -1)]
        return divided(batch, pre_tokens.text, starts, ends, pre_tokens.opens_paragraph[opens])

    def explain(self, batch: Batch) -> list[list[Decision]]:
        if batch.texts is None or WORD in batch.layers or not self._decoder:
            return [[] for _ in batch.texts or batch.sizes()]
        pre_tokens = PreTokens(batch.texts, self._tokenization.by_character)
        chosen, cells, is_uniform = self._input(pre_tokens)
        names = [{"B": "begins", "M": "within", "E": "ends", "S": "alone"}[name[0]] for name in LABELS.names]
        labels = self._decoder.decode(cells, is_uniform=is_uniform)
        decisions = itertools.chain.from_iterable(self._decoder.explain(cells, labels, names, is_uniform))
        counts = np.diff(np.searchsorted(pre_tokens.starts[chosen], pre_tokens.text_starts))
        return [list(itertools.islice(decisions, count)) for count in counts.tolist()]

    def _input(self, pre_tokens: PreTokens) -> tuple[NDArray[np.intp], Cells, Marks | None]:
        """Return what `_undecided` does, and if it matters, which sentences of the cells show no case."""
        chosen, cells = _undecided(pre_tokens, self._tokenization)
        if not (self._decoder and self._decoder.has_caseless):
            return chosen, cells, None
        return chosen, cells, pre_tokens.shows_no_case(chosen[first_tokens(cells.sizes())])
