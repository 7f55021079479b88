"""The first pass over a corpus: validate it, and count what sharding and the task need to know."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import xxhash

from shardtag.corpus.cells import Cells
from shardtag.corpus.faults import Bad, check_count, report
from shardtag.corpus.packing import pack_sentences, unpack_sentences
from shardtag.corpus.sources import Source
from shardtag.errors import ShardtagError
from shardtag.tasks.task import Task

_PRIME = (1 << 61) - 1


@dataclass
class Survey:
    """Surveys of consecutive files add up to the survey of the whole, however it was cut."""

    examples: int = 0
    tokens: int = 0
    labels: Counter[str] = field(default_factory=Counter)
    formats: dict[str, str] = field(default_factory=dict)  # the first file of each
    hash_sum: int = 0
    ordered_hash_sum: int = 0  # each example's hash times its ordinal
    file_sizes: list[int] = field(default_factory=list)  # in examples
    bad: Bad = field(default_factory=list)

    def add(self, other: "Survey") -> None:
        self.ordered_hash_sum += other.ordered_hash_sum + self.examples * other.hash_sum
        self.ordered_hash_sum %= _PRIME
        self.hash_sum = (self.hash_sum + other.hash_sum) % _PRIME
        self.examples += other.examples
        self.tokens += other.tokens
        self.labels += other.labels
        self.file_sizes += other.file_sizes
        self.bad += other.bad
        self.formats = other.formats | self.formats

    @property
    def fingerprint(self) -> str:
        return f"{self.examples}-{self.hash_sum:x}-{self.ordered_hash_sum:x}"

    def checked(self, task: Task, sources: Sequence[Source]) -> "Survey":
        report(self.bad, task.settings.max_bad)
        if not self.examples:
            raise empty_error(sources)
        return self

    def as_record(self) -> dict[str, Any]:
        return vars(self)

    @staticmethod
    def from_record(record: dict[str, Any]) -> "Survey":
        return Survey(**{**record, "labels": Counter(record["labels"])})

    def take_in(self, task: Task, sources: Iterable[Source]) -> Iterator[list[bytes]]:
        """Count the examples of some files, and pass them on packed."""
        for source in sources:
            before = self.examples
            format, blocks = task.open(source, gold=True)
            for block in blocks:
                examples, bad = task.skipping_bad(task.read, block, format)
                self.bad += bad
                check_count(self.bad, task.settings.max_bad)
                yield self.count(task, {format: source.name}, examples)
            self.file_sizes.append(self.examples - before)

    def read(self, task: Task, sources: Iterable[Source]) -> Cells:
        return unpack_sentences(b"".join(map(b"".join, self.take_in(task, sources))))

    def count(self, task: Task, formats: dict[str, str], examples: Cells) -> list[bytes]:
        packed = pack_sentences(examples)
        hashes = list(map(xxhash.xxh3_64_intdigest, packed))
        if packed:
            ordered = sum(ordinal * value for ordinal, value in enumerate(hashes))
            self.add(Survey(len(packed), examples.tokens, task.count_labels(examples), formats, sum(hashes), ordered))
        return packed


def read_whole(task: Task, sources: Sequence[Source]) -> tuple[Cells, Survey]:
    survey = Survey()
    return survey.read(task, sources), survey.checked(task, sources)


def empty_error(sources: Sequence[Source]) -> ShardtagError:
    return ShardtagError(f"{', '.join(source.name for source in sources)}: empty: there are no sentences")
