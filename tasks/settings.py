"""Choices about applying a model. Unlike its options, they are not stored with it."""

from dataclasses import dataclass, fields


@dataclass(frozen=True)
class Settings:
    output: str | None = None
    gold_tags: bool = False
    no_punct: bool = False

    @staticmethod
    def of(flags: object) -> "Settings":
        """From whichever of them a command line has."""
        return Settings(**{field.name: getattr(flags, field.name, field.default) for field in fields(Settings)})  # type: ignore[arg-type]
