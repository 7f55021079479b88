"""Predicted tokens, and their JSON form."""

import itertools
import json
from typing import NamedTuple


class Token(NamedTuple):
    """One predicted token. `text` is the input's slice from `start` to `end`, counted in code points.

    `tag` is None from a `seg` model. Only parsers fill `head` (from 1; 0 is the root) and `deprel`.
    """

    text: str
    tag: str | None
    start: int
    end: int
    head: int | None = None
    deprel: str | None = None


def spaced_tokens(words: list[str], tags: list[str]) -> list[Token]:
    """Tokens of the text that the words make with a space between each two."""
    starts = itertools.accumulate((len(word) + 1 for word in words), initial=0)
    return [Token(word, tag, start, start + len(word)) for word, tag, start in zip(words, tags, starts, strict=False)]


# JSON allows these unescaped, but many line readers would cut a record at them.
_LINE_BREAKS = {code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}


def json_line(tokens: list[Token]) -> str:
    fields = Token._fields if tokens and tokens[0].head is not None else Token._fields[:4]
    record = {"tokens": [dict(zip(fields, token, strict=False)) for token in tokens]}
    return json.dumps(record, ensure_ascii=False).translate(_LINE_BREAKS) + "\n"
