"""A model as Python programs use it."""

import operator
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeVar

from shardtag.annotation import Document as Annotated
from shardtag.corpus.annotations import entities_of, sentences_of
from shardtag.corpus.document import Document
from shardtag.corpus.formats.sentences import Sentences
from shardtag.corpus.judging import warn_if_untokenised
from shardtag.corpus.records import Record, held_source
from shardtag.corpus.sample import HEAD_LINES
from shardtag.corpus.sources import Block
from shardtag.corpus.tokens import Candidate, Token
from shardtag.inputs import Path, is_missing, read_text, record_of, refuse_frame, whole_number
from shardtag.storage.files import Files
from shardtag.tasks.model import StoredModel
from shardtag.tasks.segtag.dictionary import dictionary_text
from shardtag.tasks.settings import Settings, check_nbest

Sentence = str | Sequence[Any] | Mapping[str, Any]
Result = TypeVar("Result")
KnownTokens = Sequence[tuple[int, int] | tuple[int, int, str | None]]


class Model:
    """A trained model, from `shardtag.train` or `shardtag.load`. Threads and forked processes may share one.

    A sentence is a text or a list of tokens. A token is a word, a tuple of columns, or ready-made features.
    `known` lists `(start, end)` or `(start, end, tag)`: each slice of the text is one token, and an empty one
    is a boundary. The text of a list of tokens is its words joined by spaces.
    """

    def __init__(self, stored: StoredModel) -> None:
        self._stored = stored
        self._pipeline = stored.pipeline
        self._may_warn = not stored.task.input_schema.raw

    def annotate(self, text: str, *, known: KnownTokens = (), probabilities: bool = False) -> Annotated:
        """The text with its sentences and its entities."""
        if not isinstance(text, str):
            raise TypeError(f"expected a text, found {text!r:.40}")
        schema = self._stored.task.input_schema
        annotate = self._pipeline.with_probabilities if probabilities else self._pipeline.annotate
        (found,) = self._each(lambda document: [annotate(document)], [text], [known])
        entities = entities_of(found, schema.spelling)[0] if schema.spans else []
        return Annotated(text, sentences_of(found)[0], entities, schema.tag_column, schema.spans)

    def predict(self, sentence: Sentence, *, known: KnownTokens = (), probabilities: bool = False) -> list[Token]:
        """The sentence's tokens, with their tags and offsets."""
        if type(sentence) is str and type(known) is tuple and not known and not probabilities:
            self._check_tokenised([sentence])
            return self._pipeline.annotate(Document([sentence])).tokens()[0]
        refuse_frame(sentence, "give one text, or a column to `predict_batch`")
        return self.predict_batch([sentence], known=[known], probabilities=probabilities)[0]

    def predict_batch(
        self,
        sentences: Iterable[Sentence],
        *,
        known: Iterable[KnownTokens] | None = None,
        probabilities: bool = False,
        threads: int = 1,
    ) -> list[list[Token]]:
        """As `predict`, for many sentences, such as a pandas Series. None and NaN count as empty.

        It starts threads only if `threads` is above 1.
        """
        annotate = self._pipeline.with_probabilities if probabilities else self._pipeline.annotate
        return self._each(lambda document: annotate(document).tokens(), sentences, known, threads)

    def nbest(self, sentence: Sentence, n: int, *, known: KnownTokens = ()) -> list[Candidate]:
        """Up to `n` different outputs with their scores, best first."""
        self._stored.task.check_nbest()
        check_nbest(n := operator.index(n))
        return self._each(lambda document: self._pipeline.nbest(document, n), [sentence], [known])[0]

    def explain(self, sentence: Sentence, *, known: KnownTokens = ()) -> list[dict[str, Any]]:
        """Each decision with its features and their weights, as `shardtag explain --json` gives them."""
        return self._each(self._pipeline.explain, [sentence], [known])[0]

    def _each(
        self,
        apply: Callable[[Document], list[Result]],
        sentences: Iterable[Sentence],
        known: Iterable[KnownTokens] | None,
        threads: int = 1,
    ) -> list[Result]:
        """What `apply` gives for each sentence."""
        if isinstance(sentences, str):
            raise TypeError("expected many sentences, and this is one text: use predict")
        refuse_frame(sentences, 'give the column that has the texts, such as frame["text"]')
        sentences = ([] if is_missing(sentence) else sentence for sentence in sentences)
        records = map(record_of, sentences) if known is None else _with_known(list(sentences), list(known))
        blocks = held_source("sentences", records).blocks()

        def results_of(block: Block) -> list[Result]:
            documents = list(Sentences().read(block, self._stored.task.input_schema))
            self._check_tokenised(documents[0].texts or ())
            return [result for document in documents for result in apply(document)]

        if threads == 1:
            return [result for block in blocks for result in results_of(block)]
        from shardtag.jobs.core.pool import Pool

        with Pool(whole_number("threads", threads)) as pool:
            return [result for results in pool.map(results_of, blocks) for result in results]

    def _check_tokenised(self, texts: Sequence[str]) -> None:
        if self._may_warn and warn_if_untokenised(texts[:HEAD_LINES], "this text", self._stored.task.input_schema):
            self._may_warn = False

    def info(self) -> dict[str, Any]:
        """What `shardtag info --json` prints."""
        return self._stored.describe()

    def save(self, path: Path) -> None:
        """Write the model, without any dictionary, to a path or a URI. The file appears whole or not at all."""
        with Files().replacing(os.fspath(path)) as file:
            file.writelines(self._stored.pack())

    def __reduce__(self) -> tuple[Any, ...]:
        settings = self._stored.task.settings
        return _unpickle, (b"".join(self._stored.pack()), settings.dictionary, settings.gold_tags)

    def __repr__(self) -> str:
        return f"<shardtag.Model: {self._stored.options.task}>"


def _with_known(sentences: list[Sentence], known: list[KnownTokens]) -> Iterator[Record]:
    if len(known) != len(sentences):
        raise ValueError(f"`known` needs a list for each of the {len(sentences)} sentences, and has {len(known)}")
    for sentence, spans in zip(sentences, known, strict=True):
        given = record_of({"known": spans})
        yield {**record_of(sentence), **(given if given["known"] else {})}


def load(
    path: Path,
    *,
    dictionary: Path | Iterable[str] | Mapping[str, str | None] | None = None,
    dict_encoding: str | None = None,
    gold_tags: bool = False,
) -> Model:
    """Read a model from a path or a URI. Nothing is read from the file afterwards, so it may be replaced.

    A segmenter's `dictionary` is a file in jieba's format, some words, or words with their tags.
    With `gold_tags`, a parser takes its tags from the tokens that it is given.
    """
    files = Files()
    if dictionary is None or isinstance(dictionary, str | os.PathLike):
        text = read_text(files, dictionary, dict_encoding, "dict_encoding")
    else:
        text = dictionary_text(dictionary if isinstance(dictionary, Mapping) else dict.fromkeys(dictionary))
    return Model(stored_model(path, files, gold_tags=bool(gold_tags), dictionary=text))


def stored_model(model: Model | Path, files: Files, **settings: Any) -> StoredModel:
    """The model in hand or at a path, under these `Settings`."""
    if isinstance(model, Model):
        stored = model._stored
        return replace(stored, settings=replace(stored.task.settings, **settings)) if settings else stored
    path = os.fspath(model)
    return StoredModel.unpack(files.read(path), path, Settings(**settings) if settings else None)


def _unpickle(data: bytes, dictionary: str | None, gold_tags: bool) -> Model:
    """Pickles name this function, so it keeps its name and its arguments."""
    return Model(StoredModel.unpack(data, "the pickled model", Settings(dictionary=dictionary, gold_tags=gold_tags)))
