"""The errors that a user can mend. The command line prints them without a traceback."""


class ShardtagError(Exception):
    """A fault in the data, the options or the surroundings, with a message that names the cause."""


class DataError(ShardtagError):
    """A fault at one line of one file."""

    def __init__(self, source: str, line: int, cause: str) -> None:
        super().__init__(source, line, cause)
        self.source, self.line, self.cause = source, line, cause

    def __str__(self) -> str:
        return f"{self.source}:{self.line}: {self.cause}"


class TemplateError(DataError):
    """A fault at one line of a feature template."""
