"""CorpusStats: what the first pass over a corpus counts, for the task and for sharding."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import xxhash

from shardtag.corpus.faults import Bad
from shardtag.corpus.segments import LabelCounts

_PRIME = (1 << 61) - 1


class FileStats(NamedTuple):
    name: str
    format: str
    inputs: tuple[str, ...]  # the layers that it offers a model to read
    examples: int


@dataclass
class CorpusStats:
    """The stats of consecutive parts add up to those of the whole, however it was cut."""

    examples: int = 0
    tokens: int = 0
    labels: LabelCounts = field(default_factory=Counter)
    hash_sum: int = 0  # of the examples' hashes
    ordered_hash_sum: int = 0  # of each example's hash times its ordinal
    files: list[FileStats] = field(default_factory=list)
    bad: Bad = field(default_factory=list)

    @staticmethod
    def of(examples: list[bytes], tokens: int, labels: LabelCounts) -> "CorpusStats":
        hashes = list(map(xxhash.xxh3_64_intdigest, examples))
        ordered = sum(ordinal * value for ordinal, value in enumerate(hashes))
        return CorpusStats(len(examples), tokens, labels, sum(hashes), ordered)

    def add(self, other: "CorpusStats") -> None:
        self.ordered_hash_sum += other.ordered_hash_sum + self.examples * other.hash_sum
        self.ordered_hash_sum %= _PRIME
        self.hash_sum = (self.hash_sum + other.hash_sum) % _PRIME
        self.examples += other.examples
        self.tokens += other.tokens
        self.labels += other.labels
        self.files += other.files
        self.bad += other.bad

    @property
    def fingerprint(self) -> str:
        """Checkpoints hold it, to know their corpus again."""
        return f"{self.examples}-{self.hash_sum:x}-{self.ordered_hash_sum:x}"

    def has_format(self, name: str) -> bool:
        return any(file.format == name and file.examples for file in self.files)

    @property
    def tag_column(self) -> str:
        """The field of CoNLL-U in which the labels belong. Those of other formats are a corpus's own."""
        return "upos" if self.has_format("conllu") else "xpos"

    def names(self, kind: str) -> list[str]:
        """The labels of one kind, sorted."""
        return sorted(name for counted, name in self.labels if counted == kind)

    def to_record(self) -> dict[str, Any]:
        return vars(self)

    @staticmethod
    def from_record(record: dict[str, Any]) -> "CorpusStats":
        files = [FileStats(name, format, tuple(inputs), count) for name, format, inputs, count in record["files"]]
        return CorpusStats(**{**record, "labels": Counter(record["labels"]), "files": files})
