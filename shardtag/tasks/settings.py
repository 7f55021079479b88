"""Choices about applying a model. Unlike its options, they are not stored with it."""

from dataclasses import dataclass, fields

from shardtag.errors import ShardtagError

MOST_BEST = 1000


@dataclass(frozen=True)
class Settings:
    output: str | None = None
    gold_tags: bool = False
    no_punct: bool = False
    nbest: int | None = None
    probabilities: bool = False
    dictionary: str | None = None  # the files' text
    vocabulary: str | None = None
    max_bad: int = 0  # records to skip, in training too

    def __post_init__(self) -> None:
        if self.max_bad < 0:
            raise ShardtagError(f"--max-bad must be at least 0, not {self.max_bad}")
        if self.nbest is not None:
            check_nbest(self.nbest)
        if (self.nbest or self.probabilities) and self.output not in (None, "jsonl"):
            raise ShardtagError(f"--nbest and --probabilities write --output jsonl, not {self.output}")

    @property
    def as_json(self) -> bool:
        return bool(self.output == "jsonl" or self.nbest or self.probabilities)

    @staticmethod
    def of(flags: object) -> "Settings":
        """From whichever of them a command line has."""
        return Settings(**{field.name: getattr(flags, field.name, field.default) for field in fields(Settings)})  # type: ignore[arg-type]


def check_nbest(n: int) -> None:
    if not 1 <= n <= MOST_BEST:
        raise ShardtagError(f"--nbest must be from 1 to {MOST_BEST:,}, not {n}")
