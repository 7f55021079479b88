"""Shows text to people: options are spelt as flags, and no character may act on the terminal."""

import copy
import logging
import re

from shardtag.errors import Notice, ShardtagError, spell

# The controls of C0 and C1, and those that reorder a line.
_CONTROLS = "\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069"
_IN_TEXT = re.compile(f"[{_CONTROLS}]")
_IN_LINE = re.compile(f"[{_CONTROLS}\t\n]")

_IRREGULAR_FLAGS = {"C": "-C", "conf_paths": "-c", "dictionary": "--dict", "mrjob_args": "--", "runner": "-r"}


def shown(text: str) -> str:
    """Escape control characters as JSON does, so that JSON keeps its values. Tabs and line breaks stay."""
    return _IN_TEXT.sub(_escape, text)


def shown_line(text: str) -> str:
    return _IN_LINE.sub(_escape, text)


def _escape(match: re.Match[str]) -> str:
    return f"\\u{ord(match[0]):04x}"


def with_flags(message: str) -> str:
    """Return the message with each marked option as its flag, and with its control characters escaped."""
    return shown(spell(message, _flag))


def _flag(name: str, value: object) -> str:
    words = name.rstrip("_").replace("_", "-")  # a keyword of Python's ends in one
    if value is False:
        return f"--no-{words}"
    flag = _IRREGULAR_FLAGS.get(name, f"--{words}")
    return flag if value is None or value is True else f"{flag} {value}"


class FlagFormatter(logging.Formatter):
    """A log formatter that spells options as flags, whether the message or one of its arguments marks them."""

    def format(self, record: logging.LogRecord) -> str:
        record = copy.copy(record)  # other handlers get the same one
        record.msg = _marked(record.msg)
        if isinstance(record.args, tuple):
            record.args = tuple(map(_marked, record.args))
        return with_flags(super().format(record))


def _marked(part: object) -> object:
    """Keep the marks of options in a notice or an error, whose `str` would spell them as Python's keywords."""
    return part.message if isinstance(part, Notice | ShardtagError) else part


def log_to_stderr(level: int) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(FlagFormatter())
    logging.getLogger("shardtag").addHandler(handler)
    logging.getLogger("shardtag").setLevel(level)
