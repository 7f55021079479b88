"""How the command line spells the options that messages name."""

import logging

from shardtag.errors import Notice, spell

_IRREGULAR = {"C": "-C", "conf_paths": "-c", "dictionary": "--dict", "mrjob_args": "--", "runner": "-r"}


def with_flags(message: str) -> str:
    """The message with each marked option as its flag."""
    return spell(message, _flag)


def _flag(name: str, value: object) -> str:
    words = name.replace("_", "-")
    if value is False:
        return f"--no-{words}"
    flag = _IRREGULAR.get(name, f"--{words}")
    return flag if value is None or value is True else f"{flag} {value}"


class FlagFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return with_flags(record.msg.message) if isinstance(record.msg, Notice) else super().format(record)
