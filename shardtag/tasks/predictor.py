"""What a trained task supplies. With it, the commands and the Python API apply a model of any task."""

import itertools
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from shardtag.corpus.cells import Cells
from shardtag.corpus.records import Known, Record, known_in, read_records
from shardtag.corpus.sources import Block
from shardtag.corpus.tokens import Candidate, Token, json_line
from shardtag.errors import ShardtagError
from shardtag.tasks.settings import Settings

Decision = dict[str, Any]  # see explanation.py
Chances = Callable[[float], NDArray[np.float64]]  # from a temperature to the probability of each token


class Batch(NamedTuple):
    """Sentences to predict."""

    cells: Cells
    texts: list[str] | None = None  # which the cells are slices of; without them, offsets are in the spaced words
    known: Sequence[Sequence[Known]] = ()  # for each sentence, or empty


class Calibration(NamedTuple):
    temperature: float
    ceiling: float = 1.0  # the share of errors that no rival output shows is 1 less this


class UnmetConstraint(ShardtagError):
    def __init__(self, sentence: int, cause: str) -> None:
        super().__init__(cause)
        self.sentence, self.cause = sentence, cause

    def __str__(self) -> str:
        return self.cause


class Predictor(ABC):
    """A trained task. Any number of threads may use one."""

    def __init__(self, settings: Settings, calibration: Calibration) -> None:
        self.settings, self.calibration = settings, calibration

    @abstractmethod
    def annotate(self, examples: Cells) -> Cells:
        """The examples with predicted answers in place of their own."""

    @abstractmethod
    def render_plain(self, block: Block, format: str) -> str:
        """The output for a block of input, as text or CoNLL-U."""

    @abstractmethod
    def of_texts(self, texts: list[str]) -> Batch:
        """Raises ValueError if the model needs more than words."""

    @abstractmethod
    def of_file(self, block: Block, format: str) -> Batch:
        """For any format but records."""

    @abstractmethod
    def of_tokens(self, sentences: list[Any]) -> Batch:
        """For what `tokens_in` gave."""

    @abstractmethod
    def tokens_in(self, record: Record) -> Any:
        """The checked content of a record without a text, or ValueError."""

    @abstractmethod
    def of_examples(self, examples: Cells) -> tuple[Batch, list[list[Token]]]:
        """The examples without their answers, and the right output."""

    @abstractmethod
    def tokens(self, batch: Batch) -> list[list[Token]]: ...

    @abstractmethod
    def nbest(self, batch: Batch, n: int) -> list[list[Candidate]]: ...

    @abstractmethod
    def weigh(self, batch: Batch) -> tuple[list[list[Token]], Chances]:
        """What `tokens` gives, and how likely each is."""

    @abstractmethod
    def explain(self, batch: Batch) -> list[list[Decision]]: ...

    def probable_tokens(self, batch: Batch) -> list[list[Token]]:
        (temperature, ceiling), (sentences, chances_at) = self.calibration, self.weigh(batch)
        # Rounded, so that the last bits of a machine's exp() do not show.
        chances = iter((ceiling * chances_at(temperature)).clip(0, 1).round(6).tolist())
        return [[token._replace(probability=next(chances)) for token in tokens] for tokens in sentences]

    def each(self, apply: Callable[[Batch], list[Any]], block: Block, format: str) -> Iterator[Any]:
        """A result for each sentence of a block."""
        if format != "jsonl":
            yield from apply(self.of_file(block, format))
            return
        done = 0
        for is_text, group in itertools.groupby(read_records(block, self._read), lambda item: isinstance(item[0], str)):
            sentences, known = map(list, zip(*group, strict=True))
            batch = self.of_texts(sentences) if is_text else self.of_tokens(sentences)
            if any(known):
                implied = batch.known or [()] * len(known)
                batch = batch._replace(known=[[*a, *b] for a, b in zip(implied, known, strict=True)])
            try:
                yield from apply(batch)
            except UnmetConstraint as error:
                raise block.fault(done + error.sentence, error.cause) from None
            done += len(sentences)

    def _read(self, record: Record) -> tuple[Any, list[Known]]:
        if "text" not in record or "tokens" in record or "features" in record:
            return self.tokens_in(record), known_in(record)
        if not isinstance(record["text"], str):
            raise ValueError(f"a text is a string, not {record['text']!r:.40}")
        self.of_texts([])
        return record["text"], known_in(record)

    def render(self, block: Block, format: str) -> str:
        """The output for a block of input."""
        if self.settings.as_json or (format == "jsonl" and not self.settings.output):
            return "".join(self.each(self._json_lines, block, format))
        return self.render_plain(block, format)

    def _json_lines(self, batch: Batch) -> list[str]:
        sentences = self.probable_tokens(batch) if self.settings.probabilities else self.tokens(batch)
        if not self.settings.nbest:
            return list(map(json_line, sentences))
        return list(map(json_line, sentences, self.nbest(batch, self.settings.nbest)))
