"""Applying a `label` model."""

from collections.abc import Callable
from itertools import islice
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from shardtag.corpus import conllu, rows
from shardtag.corpus.attributes import AttributeWriter
from shardtag.corpus.cells import Cells
from shardtag.corpus.columns import append_column, read_columns
from shardtag.corpus.formats import columns_in
from shardtag.corpus.ready_made import read_crfsuite
from shardtag.corpus.records import Record, cells_of_rows, list_in, rows_in
from shardtag.corpus.schemes import Scheme
from shardtag.corpus.sources import Block
from shardtag.corpus.tokens import Candidate, Token, ranked, spaced_tokens, tagged_line
from shardtag.corpus.words import WordWriter
from shardtag.errors import DataError, ShardtagError
from shardtag.tasks.constraints import MaskMaker, Masks, offsets, placed
from shardtag.tasks.predictor import Batch, Chances, Decision, Predictor, UnmetConstraint
from shardtag.tasks.trained_tagger import FREE, Labels, TrainedTagger

if TYPE_CHECKING:
    from shardtag.tasks.label import Label


def label_masks(
    batch: Batch, trained: TrainedTagger, scheme: Scheme, bounds: Callable[[Batch], Any] = offsets
) -> Masks:
    """For the known labels of given tokens."""
    if not batch.known:
        return FREE
    maker = MaskMaker(np.zeros(batch.cells.tokens, np.int32), trained.tagger.structure.masks, scheme.spelt)
    for sentence, first, end, known in placed(batch, *bounds(batch)):
        if end - first != 1:
            raise UnmetConstraint(sentence, f"the slice {known.start}:{known.end} is not one token")
        if known.tag and known.tag not in scheme.names:
            raise UnmetConstraint(sentence, f"the model has no label {known.tag!r}")
        if known.tag:
            maker.restrict(first, known.tag)
    return maker.masks()


class Labeller(Predictor):
    def __init__(self, task: "Label", trained: TrainedTagger) -> None:
        super().__init__(task.settings, task.calibration)
        self._task, self._scheme, self.trained = task, task.scheme, trained
        self._names = Cells.of_strings(task.scheme.names)
        self._writer = WordWriter([*task.scheme.names])

    def of_texts(self, texts: list[str]) -> Batch:
        if cause := self._task.needs_more_than_words:
            raise ValueError(cause)
        return Batch(Cells.of_text(texts, words=True), texts)

    def of_file(self, block: Block, format: str) -> Batch:
        if format == "crfsuite":
            self._task.check_takes_ready_made(block)
        if width := columns_in(format):
            return self._of_columns(block, width)
        self._task.check_words_suffice(block)
        if format == "conllu":
            return Batch(conllu.Treebank(block).cells.pick([conllu.FORM]))
        return self.of_texts(block.lines)

    def _of_columns(self, block: Block, width: int) -> Batch:
        columns = self._task.columns
        try:
            cells = read_columns(block, width)
            self._task.check_columns(block, cells, [columns, columns + 1])
        except DataError as error:
            if columns > 1 and width in (columns, columns + 1):
                raise
            advice = self._task.needs_more_than_words or "if each line is a sentence, add --format text"
            raise DataError(error.source, error.line, f"{error.cause}: {advice}") from None
        return Batch(cells if cells.tokens else read_columns(block, columns))

    def tokens_in(self, record: Record) -> Any:
        found, columns = rows_in(record), self._task.columns
        if found and len(found[0]) not in (columns, columns + 1):
            raise ValueError(f"expected {columns} or {columns + 1} fields a token, found {len(found[0])}")
        return found

    def of_tokens(self, sentences: list[Any]) -> Batch:
        return Batch(cells_of_rows(sentences, self._task.columns))

    def of_examples(self, examples: Cells) -> tuple[Batch, list[list[Token]]]:
        batch = Batch(examples.pick([*range(self._task.columns)]))
        return batch, self._spelt(batch, examples.column(examples.columns - 1))

    def _masks(self, batch: Batch) -> Masks:
        return label_masks(batch, self.trained, self._scheme)

    def _decode(self, cells: Cells) -> Labels:
        return self._scheme.decode(self.trained.decode(cells), cells.sizes())

    def _spelt(self, batch: Batch, labels: list[list[str]]) -> list[list[Token]]:
        return list(map(spaced_tokens, batch.cells.column(0), labels))

    def _tokens(self, batch: Batch, labels: Labels) -> list[list[Token]]:
        numbers = self._scheme.decode(labels, sizes := batch.cells.sizes())
        if batch.texts is not None:
            return self._writer.tokens(batch.texts, batch.cells, numbers)
        names = map(self._scheme.names.__getitem__, numbers.tolist())
        return self._spelt(batch, [list(islice(names, size)) for size in sizes.tolist()])

    def tokens(self, batch: Batch) -> list[list[Token]]:
        return self._tokens(batch, self.trained.decode(batch.cells, self._masks(batch)))

    def nbest(self, batch: Batch, n: int) -> list[list[Candidate]]:
        paths, scores = self.trained.nbest(batch.cells, self._masks(batch), n)
        return ranked(scores, (self._tokens(batch, labels) for labels in paths))

    def weigh(self, batch: Batch) -> tuple[list[list[Token]], Chances]:
        labels = self.trained.decode(batch.cells, masks := self._masks(batch))
        spellings = np.unique(self._scheme.names[: self.trained.tagger.size], return_inverse=True)[1]

        def chances(temperature: float) -> NDArray[np.float64]:
            marginals, _ = self.trained.posterior(batch.cells, masks, labels, temperature)
            return np.asarray(marginals.sum(1, np.float64, where=spellings == spellings[labels, None]))

        return self._tokens(batch, labels), chances

    def explain(self, batch: Batch) -> list[list[Decision]]:
        labels = self.trained.decode(batch.cells, self._masks(batch))
        return self.trained.explain(batch.cells, labels, self._scheme.names[: self.trained.tagger.size])

    def annotate(self, examples: Cells) -> Cells:
        cells = examples.pick([*range(self._task.columns)])
        return cells.with_column(self._names, self._decode(cells))

    def render_plain(self, block: Block, format: str) -> str:
        output, field = self.settings.output, self._task.conllu_column()
        if format == "jsonl":
            sentences = self.each(self.tokens, block, format)
            if output == "conllu":
                return conllu.conllu_sentences(block, enumerate(sentences), field)
            return "".join(map(tagged_line, sentences))
        if format == "conllu" and output != "text":
            self._task.check_words_suffice(block)
            whole = conllu.Treebank(block).cells
            return rows.rewrite(whole, [(field, self._names, self._decode(whole.pick([conllu.FORM])))])
        cells = (batch := self.of_file(block, format)).cells
        if output != "conllu":
            labels = self._decode(cells)
            return (
                append_column(cells, self._names, labels) if columns_in(format) else self._writer.lines(cells, labels)
            )
        lines = range(cells.sentences) if batch.texts else cells.lines()[np.cumsum(cells.sizes()) - cells.sizes()]
        return conllu.conllu_sentences(block, zip(lines, self.tokens(batch), strict=True), field)


class ReadyMadeLabeller(Labeller):
    """Its tokens have no text, and their offsets count tokens."""

    def of_file(self, block: Block, format: str) -> Batch:
        if format != "crfsuite":
            self._task.check_words_suffice(block)
        return Batch(read_crfsuite(block, gold=False))

    def tokens_in(self, record: Record) -> Any:
        tokens = list_in(record, "features" if "features" in record or "tokens" not in record else "tokens")
        AttributeWriter().add(tokens)
        return tokens

    def of_tokens(self, sentences: list[Any]) -> Batch:
        writer = AttributeWriter()
        for tokens in sentences:
            writer.add(tokens)
        return Batch(writer.take())

    def _masks(self, batch: Batch) -> Masks:
        def places(batch: Batch) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
            starts = np.concatenate([np.arange(size, dtype=np.int64) for size in batch.cells.sizes()])
            return starts, starts + 1

        return label_masks(batch, self.trained, self._scheme, places)

    def _spelt(self, batch: Batch, labels: list[list[str]]) -> list[list[Token]]:
        return [[Token("", label, place, place + 1) for place, label in enumerate(names)] for names in labels]

    def render_plain(self, block: Block, format: str) -> str:
        if self.settings.output == "conllu":
            raise ShardtagError("ready-made features have no words to write as CoNLL-U")
        sentences = self.each(self.tokens, block, format)
        return "".join("".join(f"{token.tag}\n" for token in tokens) + "\n" for tokens in sentences)
