"""The Teacher: another tool's model, which reads, writes and is scored as a model of one of our tasks is."""

import itertools
import os
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from shardtag.caching import cached_property
from shardtag.components.label_set import LabelSet
from shardtag.components.settings import Settings
from shardtag.corpus.annotations import Word, texts_of
from shardtag.corpus.batch import DEPREL, FEATS, HEAD, LEMMA, TAG, WORD, XPOS, Batch, Division, constant_layer
from shardtag.corpus.io.sources import Block, count_lines
from shardtag.corpus.lines import as_tokenized_sentences
from shardtag.corpus.readers.bad_records import Bad
from shardtag.corpus.readers.base import Reader
from shardtag.corpus.readers.prose import ProseReader
from shardtag.corpus.schema import ENTITY, SENTENCE, Schema
from shardtag.corpus.scoring.scores import Counts, Scorer
from shardtag.corpus.spacing import without_texts
from shardtag.corpus.writers.answers import answer_shape
from shardtag.corpus.writers.tables import Output
from shardtag.decoding.interrupts import Stopped, stop_events
from shardtag.errors import ShardtagError, option, quoted
from shardtag.tasks.container import pack
from shardtag.tasks.examples import with_texts
from shardtag.tasks.predictor import Predictor, Shipment
from shardtag.tasks.registry import choose_options, make_task
from shardtag.tasks.selection.survey import Survey
from shardtag.tasks.task import Task
from shardtag.teachers.alignment import as_one_sentence, projected, spaced_words, with_entities, words_around
from shardtag.teachers.backend import backend_of
from shardtag.teachers.printing import printing_to_stderr
from shardtag.teachers.records import Sentences, check_own_text, entities_in, has_only_entities, sentences_in
from shardtag.text.cells import Cells
from shardtag.text.punctuation import starts_after_stops

MOST_TEXTS = 256  # in one call,
MOST_CHARACTERS = 1 << 14  # which ends with the text that reaches this size

_ANALYSIS = (WORD, LEMMA, TAG, XPOS, FEATS, HEAD, DEPREL)
# The settings that a teacher cannot follow, with their keywords.
_OF_OUR_MODELS = {name: name for name in ("nbest", "gold_tags", "dictionary", "hints", "threshold", "search")}
_OF_OUR_MODELS["added"] = "with_"
_LABELS = LabelSet([], scheme="tags", columns=1)  # it reads words alone, and nobody knows its labels in advance


class Teacher(Predictor):
    """Only a name that the user has typed may come here, since it runs code."""

    slowness = 64
    may_answer_badly = True

    def __init__(self, name: str, settings: Settings, task: str | None = None, cores: int | None = None) -> None:
        """Without a `task`, it does the likeliest. The `cores` are for libraries that start threads."""
        for setting, keyword in _OF_OUR_MODELS.items():
            if getattr(settings, setting):
                raise ShardtagError(f"{option(keyword)} is for shardtag's own models, and {name} is a teacher")
        if cores:
            os.environ.setdefault("OMP_NUM_THREADS", str(cores))
        self.name = name
        self._backend = backend_of(name, cores)
        self._lock = threading.RLock()
        self._answered: dict[str, Any] = {}
        self._task = make_task(choose_options(task or self._likeliest_task(settings)), _LABELS, settings)
        self._schema = self._task.input_schema
        if settings.lines == "sentences" and self._schema.predicts(SENTENCE):
            raise ShardtagError(f"{option('lines', 'sentences')} is not for a teacher, which finds its own sentences")

    def _likeliest_task(self, settings: Settings) -> str:
        with self._loading():
            tasks = self._backend.tasks()
        if "ner" in tasks and settings.pre_annotates:
            return "ner"
        return "ud" if "ud" in tasks and settings.output == "conllu" else tasks[0]

    @contextmanager
    def _loading(self) -> Iterator[None]:
        try:
            with printing_to_stderr():
                yield
        except (Exception, SystemExit) as error:
            raise ShardtagError(f"cannot load the teacher {self.name}: {_described(error)}") from error

    @property
    def task(self) -> Task:
        return self._task

    @cached_property
    def output_schema(self) -> Schema:
        return replace(self._schema, answers=_ANALYSIS) if self._schema.predicts(SENTENCE) else self._schema

    @cached_property
    def scorer(self) -> Scorer:
        return self._task.scorer({})

    @property
    def answer_shape(self) -> dict[str, Any]:
        return answer_shape(self.output_schema, probabilities=True)

    def identity(self) -> str:
        with self._loading():
            return f"{self.name} {self._schema.task} {self._backend.version()}"

    def shipment(self) -> Shipment:
        with self._loading():
            modules = self._backend.modules()
        files = {"teacher": pack("teacher", {"name": self.name, "task": self._schema.task})}
        return Shipment(files, self._backend.nbytes, modules)

    def sentence_starts(self, text: str) -> list[int]:
        return starts_after_stops(text)

    def apply(self, block: Block, reader: Reader, gold: bool) -> tuple[Output | Survey | Counts, Bad]:
        with self._remembering():
            return super().apply(block, reader, gold)

    def output(self, block: Block, reader: Reader) -> tuple[Output, Bad]:
        with self._remembering():
            return super().output(block, reader)

    @contextmanager
    def _remembering(self) -> Iterator[None]:
        """Have the teacher alone, and keep its records, since a search for bad ones goes over a block many times."""
        with self._lock:
            outer, self._answered = self._answered, self._answered.copy()
            try:
                yield
            finally:
                self._answered = outer

    def annotated(self, block: Block, reader: Reader) -> Iterator[Batch]:
        for batch in reader.read(block, self._schema):
            try:
                yield self._annotate(batch)
            except _Fault as fault:
                if isinstance(reader, ProseReader):
                    line = sum(map(count_lines, texts_of(batch)[: fault.index]))
                    raise fault.placed(block.fault(line, fault.message)) from fault.__cause__
                raise fault.placed(batch.fault(fault.message, fault.index)) from fault.__cause__

    def predict_examples(self, gold: Batch) -> Batch:
        gold = with_texts(self._task, gold)
        question = Batch(gold.texts, {name: gold.layers[name] for name in self._schema.inputs or ()})
        with self._remembering():
            return without_texts(self._annotate(question))

    def _counts(self, block: Block, reader: Reader) -> Counts:
        try:
            return super()._counts(block, reader)
        except _Fault:
            # Examples have lost their lines, so look for the record that fails alone.
            for record in reader.records(block):
                try:
                    super()._counts(block.part(record.start, record.stop), reader)
                except _Fault as fault:
                    raise fault.placed(block.fault(record.start, fault.message)) from fault.__cause__
            raise

    def _annotate(self, batch: Batch) -> Batch:
        if any(batch.known):
            index = next(index for index, slices in enumerate(batch.known) if slices)
            raise batch.fault(f"{option('known')} is for shardtag's own models, and {self.name} is a teacher", index)
        if self._schema.lines == "tokens" and not batch.layers:
            assert batch.texts is not None
            plain = batch.with_layers(word=Cells.of_text(batch.texts, words=True))
            batch = as_tokenized_sentences(batch) if self._schema.span_layers else plain
        # Given words reach the teacher a sentence at a time, joined by spaces.
        given = list(map(spaced_words, batch.words.column(0))) if batch.layers else None
        texts = texts_of(batch if given is None else Batch(None, batch.layers))
        for call in _calls([text for text in dict.fromkeys(texts) if text.strip() and text not in self._answered]):
            self._ask(call, texts)
        answers = []
        for index, text in enumerate(texts):
            try:
                answers.append(self._sentences(text, None if given is None else given[index]))
            except ValueError as error:
                cause = f"the teacher {self.name} gave a bad record for " + quoted(f"{text!r:.40}: {error}")
                raise _Fault(cause, index, is_bad_record=True) from None
        return self._with_answers(batch, answers)

    def _ask(self, call: list[str], texts: list[str]) -> None:
        """Get the records of some of a batch's texts. A call that fails is halved, to find the text at fault."""
        if any(event.is_set() for event in stop_events()):
            raise Stopped
        with self._loading():
            self._backend.load()

        def failure(cause: str) -> _Fault:
            cause = f"the teacher {self.name} failed on " + quoted(f"{call[0]!r:.40}: {cause}")
            return _Fault(cause, texts.index(call[0]), is_bad_record=False)

        try:
            with printing_to_stderr():
                result = self._backend.records(list(call), self._schema.task)
                records = list(result) if isinstance(result, Iterator) else result
        except (Exception, SystemExit) as error:
            if len(call) == 1:
                raise failure(_described(error)) from error
        else:
            if not isinstance(records, list | tuple) or len(records) != len(call):
                found = f"{len(records):,}" if isinstance(records, list | tuple) else f"{records!r:.40}"
                raise failure(f"expected a list of {len(call):,} records, one for each text, and it returned {found}")
            self._answered.update(zip(call, records, strict=True))
            return
        self._ask(call[: len(call) // 2], texts)
        self._ask(call[len(call) // 2 :], texts)

    def _sentences(self, text: str, given: list[Word] | None) -> Sentences:
        """Return a text's words with their answers: the given ones, if there are any."""
        schema = self._schema
        if not text.strip():
            return [] if schema.span_layers and given is None else [[]]
        record = self._answered[text]
        check_own_text(record, text)
        # For `label`, a teacher that has only entities gives their BIO labels.
        if schema.predicts(ENTITY) or (schema.predicts_only(TAG) and has_only_entities(record)):
            entities = entities_in(record, text)
            return [with_entities(given or words_around(entities, text), entities)]
        needed = () if schema.predicts(SENTENCE) else [name for name in schema.answers if name != WORD]
        sentences = sentences_in(record, text, needed)
        if given is not None:
            return [projected(as_one_sentence(sentences), given)]
        return sentences if schema.predicts(SENTENCE) else [as_one_sentence(sentences)]

    def _with_answers(self, batch: Batch, answers: Sequence[Sentences]) -> Batch:
        sentences = list(itertools.chain.from_iterable(answers))
        words = list(itertools.chain.from_iterable(sentences))
        probabilities: list[Any] = [word.probability for word in words]
        batch = replace(batch, probabilities=probabilities if {*probabilities} - {None} else None)
        if not batch.layers:
            before = np.repeat(batch.text_starts()[:-1], [sum(map(len, own)) for own in answers])
            starts = before + np.array([word.start for word in words], np.int64)
            ends = before + np.array([word.end for word in words], np.int64)
            division = Division(np.array(list(map(len, answers)), np.int64), starts, ends)
            batch = replace(batch, layers={WORD: _layer(sentences, "text")}, division=division)
        layers = {TAG: _layer(sentences, TAG) if self._schema.predicts(TAG) else constant_layer(batch.words, "")}
        for name in {*self.output_schema.answers} - {WORD, TAG}:
            # A teacher may lack a layer, but a tree is of no use unless every word is in it.
            enough = all if name in (HEAD, DEPREL) else any
            if not words or enough(getattr(word, name) is not None for word in words):
                layers[name] = _layer(sentences, name)
        return replace(batch, layers=batch.layers | layers)


class _Fault(ShardtagError):
    """A fault at one text of a batch, whose line is yet to be found."""

    def __init__(self, cause: str, index: int, is_bad_record: bool) -> None:
        super().__init__(cause)
        self.index, self._is_bad_record = index, is_bad_record

    def placed(self, error: ShardtagError) -> ShardtagError:
        """A failure is no bad record, since to skip those while a service is down would lose them all."""
        return error if self._is_bad_record else ShardtagError(error.message)


def _calls(texts: list[str]) -> Iterator[list[str]]:
    """Group the texts, so that a call takes seconds and an interruption never waits long."""
    call: list[str] = []
    size = 0
    for text in texts:
        call.append(text)
        size += len(text)
        if len(call) == MOST_TEXTS or size >= MOST_CHARACTERS:
            yield call
            call, size = [], 0
    if call:
        yield call


def _layer(sentences: Sentences, field: str) -> Cells:
    rows = ([getattr(word, field) for word in words] for words in sentences)
    return Cells.of_columns([["_" if value is None else str(value) for value in row] for row in rows])


def _described(error: BaseException) -> str:
    return error.message if isinstance(error, ShardtagError) else f"{type(error).__name__}: {error}"
