"""Applying a `parse` model."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from shardtag.corpus import conllu, rows
from shardtag.corpus.cells import Cells
from shardtag.corpus.records import Record, cells_of_rows, rows_in
from shardtag.corpus.sources import Block
from shardtag.corpus.tokens import Candidate, Token, ranked, spaced_tokens
from shardtag.corpus.words import WordWriter
from shardtag.features.store import Store
from shardtag.tasks.labeller import label_masks
from shardtag.tasks.parser import Tree, trees_of
from shardtag.tasks.predictor import Batch, Chances, Decision, Predictor, UnmetConstraint
from shardtag.tasks.trained_tagger import Labels, TrainedTagger

if TYPE_CHECKING:
    from shardtag.tasks.parse import Parse

WEIGHED_TREES = 16


class TreeWriter(Predictor):
    def __init__(self, task: "Parse", tagger: TrainedTagger | None, weights: Store) -> None:
        super().__init__(task.settings, task.calibration)
        self._task, self._parser, self._tagger, self._weights = task, task.parser, tagger, weights
        self._tag_names, self._writer = Cells.of_strings(task.scheme.names), WordWriter([*task.scheme.names])
        self._width = 1 if tagger else len(task.fields)

    def of_texts(self, texts: list[str]) -> Batch:
        if not self._tagger:
            raise ValueError("--gold-tags needs tokens with tags, and this is plain text")
        return Batch(Cells.of_text(texts, words=True), texts)

    def of_file(self, block: Block, format: str) -> Batch:
        if format == "conllu":
            return Batch(self._treebank(block).pick(self._task.fields))
        if not self._tagger:
            if block.text.strip():
                raise block.fault(0, "--gold-tags needs CoNLL-U with tags, and this is plain text")
            return self.of_tokens([[] for _ in block.lines])
        batch = self.of_texts([line + "\n" for line in block.lines])
        self._parser.check_lengths(block, batch.cells)
        return batch

    def _treebank(self, block: Block) -> Cells:
        treebank = conllu.Treebank(block)
        self._parser.check_lengths(block, treebank.cells)
        if not self._tagger:
            treebank.check_filled(self._task.fields[1])
        return treebank.cells

    def tokens_in(self, record: Record) -> Any:
        found = rows_in(record)
        if found and not self._has_our_fields(found):
            names = ", ".join(conllu.FIELDS[field] for field in self._task.fields)
            wanted = "a token is a word, or has" if self._tagger else "with --gold-tags, a token has"
            raise ValueError(f"{wanted} the fields {names}, and perhaps its arc; found {found[0]!r:.60}")
        return found

    def _has_our_fields(self, rows: list[list[str]]) -> bool:
        width, read = len(rows[0]), len(self._task.fields)
        heads = {row[-2] for row in rows if width > 2}
        numbers = all(map(str.isdecimal, heads))
        if width == read + 2:
            return numbers or heads == {"_"}
        if width == read:
            # (word, tag, head, relation) would pass for a word with three tags.
            return not (numbers and "0" in heads)
        return width == self._width

    def of_tokens(self, sentences: list[Any]) -> Batch:
        return Batch(cells_of_rows(sentences, self._width))

    def of_examples(self, examples: Cells) -> tuple[Batch, list[list[Token]]]:
        batch = Batch(examples.pick([*range(len(self._task.fields))]))
        return batch, self._with_trees(batch, *self._tagged(batch), trees_of(examples))

    def _tagged(self, batch: Batch) -> tuple[Cells, Labels | None]:
        """The cells that the parser reads, and the predicted tags."""
        if not self._tagger:
            if any(batch.known):
                raise UnmetConstraint(0, "with --gold-tags, the tokens themselves have all the tags")
            return batch.cells, None
        words = batch.cells.pick([0])
        tags = self._tagger.decode(words, label_masks(batch, self._tagger, self._task.scheme))
        return words.with_column(self._tag_names, tags), tags

    def _with_trees(self, batch: Batch, seen: Cells, tags: Labels | None, trees: Iterable[Tree]) -> list[list[Token]]:
        if batch.texts is None or tags is None:
            sentences = list(map(spaced_tokens, seen.column(0), seen.column(1)))
        else:
            sentences = self._writer.tokens(batch.texts, batch.cells, tags)
        return [
            [Token(*token[:4], head, deprel) for token, head, deprel in zip(tokens, *tree, strict=True)]
            for tokens, tree in zip(sentences, trees, strict=True)
        ]

    def tokens(self, batch: Batch) -> list[list[Token]]:
        seen, tags = self._tagged(batch)
        return self._with_trees(batch, seen, tags, self._parser.decode(self._weights, seen))

    def _candidates(self, batch: Batch, n: int) -> list[list[Candidate]]:
        seen, tags = self._tagged(batch)
        outputs, scores = self._parser.candidates(self._weights, seen, n)
        return ranked(scores, (self._with_trees(batch, seen, tags, trees) for trees in outputs))

    def nbest(self, batch: Batch, n: int) -> list[list[Candidate]]:
        # Several derivations may give one tree.
        return [candidates[:n] for candidates in self._candidates(batch, 2 * n)]

    def weigh(self, batch: Batch) -> tuple[list[list[Token]], Chances]:
        """A word's probability is that of its head and relation: the share of the best trees that have both."""
        sentences, votes = self.tokens(batch), []
        for tokens, candidates in zip(sentences, self._candidates(batch, WEIGHED_TREES), strict=True):
            agree = np.array([[a == b for a, b in zip(tokens, each.tokens, strict=True)] for each in candidates], float)
            votes.append((np.array([each.score - candidates[0].score for each in candidates]), agree))

        def chances(temperature: float) -> NDArray[np.float64]:
            shares = (np.average(agree, 0, np.exp(lags / temperature)) for lags, agree in votes if agree.size)
            return np.concatenate([np.empty(0), *shares])

        return sentences, chances

    def explain(self, batch: Batch) -> list[list[Decision]]:
        seen, tags = self._tagged(batch)
        moves = self._parser.explain(self._weights, seen)
        if not self._tagger or tags is None:
            return moves
        labels = self._tagger.explain(batch.cells.pick([0]), tags, self._task.scheme.names)
        return [first + then for first, then in zip(labels, moves, strict=True)]

    def annotate(self, examples: Cells) -> Cells:
        cells, _ = self._tagged(Batch(examples.pick([*range(len(self._task.fields))])))
        trees = self._parser.decode(self._weights, cells)
        heads = [list(map(str, heads)) for heads, _ in trees]
        return Cells.of_columns(cells.column(0), cells.column(1), heads, [relations for _, relations in trees])

    def render_plain(self, block: Block, format: str) -> str:
        fields = self._task.fields
        if format != "conllu":
            return conllu.conllu_sentences(block, enumerate(self.each(self.tokens, block, format)), fields[1])
        whole = self._treebank(block)
        seen, tags = self._tagged(Batch(whole.pick(fields)))
        trees = self._parser.decode(self._weights, seen)
        answers = [] if tags is None else [(fields[1], self._tag_names, tags)]
        answers.append((conllu.HEAD, *_numbered(str(head) for heads, _ in trees for head in heads)))
        answers.append((conllu.DEPREL, *_numbered(label for _, labels in trees for label in labels)))
        return rows.rewrite(whole, answers)


def _numbered(strings: Iterable[str]) -> tuple[Cells, NDArray[np.uint16]]:
    """The distinct strings, and each one's number among them."""
    numbers: dict[str, int] = {}
    labels = np.array([numbers.setdefault(string, len(numbers)) for string in strings], np.uint16)
    return Cells.of_strings(list(numbers)), labels
