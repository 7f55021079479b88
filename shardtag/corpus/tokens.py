"""Predicted tokens, and their forms as a line."""

import itertools
import json
import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray


class Token(NamedTuple):
    """One predicted token. `text` is the input's slice from `start` to `end`, counted in code points.

    `tag` is None from a `seg` model. Only parsers fill `head` (from 1; 0 is the root) and `deprel`.
    `probability` is None unless it was asked for.
    """

    text: str
    tag: str | None
    start: int
    end: int
    head: int | None = None
    deprel: str | None = None
    probability: float | None = None


class Candidate(NamedTuple):
    """One of a sentence's best outputs, with the model's score for it."""

    score: float
    tokens: list[Token]


def spaced_tokens(words: list[str], tags: list[str], gap: int = 1) -> list[Token]:
    """Tokens of the text that the words make with `gap` spaces between each two."""
    starts = itertools.accumulate((len(word) + gap for word in words), initial=0)
    return [Token(w, tag or None, at, at + len(w)) for w, tag, at in zip(words, tags, starts, strict=False)]


def ranked(scores: NDArray[np.float64], outputs: Iterable[list[list[Token]]]) -> list[list[Candidate]]:
    """Each sentence's distinct candidates, from the scores and the outputs of each rank. NaN marks a missing one."""
    found: list[dict[tuple[Token, ...], float]] = [{} for _ in scores[0]]
    for row, sentences in zip(scores.tolist(), outputs, strict=True):
        for candidates, score, tokens in zip(found, row, sentences, strict=True):
            if not math.isnan(score):
                candidates[tuple(tokens)] = max(score, candidates.get(tuple(tokens), score))
    return [sorted((Candidate(s, list(t)) for t, s in each.items()), key=lambda c: -c.score) for each in found]


def tagged_line(tokens: list[Token]) -> str:
    return " ".join(f"{token.text}/{token.tag}" if token.tag else token.text for token in tokens) + "\n"


# JSON allows these unescaped, but many line readers would cut a record at them.
_LINE_BREAKS = {code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}


def json_line(tokens: list[Token], nbest: list[Candidate] | None = None) -> str:
    record: dict[str, Any] = {"tokens": _objects(tokens)}
    if nbest is not None:
        record["nbest"] = [{"score": each.score, "tokens": _objects(each.tokens)} for each in nbest]
    return json_text(record)


def json_text(record: Any) -> str:
    return json.dumps(record, ensure_ascii=False).translate(_LINE_BREAKS) + "\n"


def _objects(tokens: list[Token]) -> list[dict[str, Any]]:
    if tokens and tokens[0].probability is not None:
        return [{k: v for k, v in token._asdict().items() if v is not None or k == "tag"} for token in tokens]
    fields = Token._fields[: 6 if tokens and tokens[0].head is not None else 4]
    return [dict(zip(fields, token, strict=False)) for token in tokens]
