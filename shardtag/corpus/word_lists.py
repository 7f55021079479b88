"""Word lists as spreadsheets save them. The readers of entries take only spaces and tabs between fields."""

import csv
import json
import logging
import re
from contextlib import suppress

from shardtag.errors import ShardtagError

log = logging.getLogger(__name__)

SAMPLE_LINES = 1000
_HEADER = re.compile(r"(word|name|term|entity|text|词|词语)\t(freq(uency)?|count|tag|pos|type|label|词频|词性)\b", re.I)
_LAST_CELL = re.compile(r'([,;] ?\w+|")$', re.ASCII)  # a tag or a frequency after a separator, or a closing quote


def plain_list(text: str, name: str) -> str:
    """The list without a header, and with tabs between its fields if its name says that it is CSV.

    Its text could not say so, since an entry may hold a comma, as "Acme Co.,Ltd" does.
    """
    text = text.replace("\ufeff", "").lstrip()
    if _is_json(text):
        raise ShardtagError(f"{name} is JSON, and a word list has an entry on each line")
    if name.lower().endswith((".csv", ".csv.gz")):
        text = _with_tabs(text, name)
    elif _looks_like_csv(text):
        log.warning("%s looks like CSV, but each line is taken for one entry unless its name ends in .csv", name)
    return text.partition("\n")[2] if _HEADER.match(text) else text


def _is_json(text: str) -> bool:
    with suppress(ValueError, RecursionError):
        return isinstance(json.loads(text), list | dict)
    return False


def _looks_like_csv(text: str) -> bool:
    sample = [line.strip() for line in text.split("\n", SAMPLE_LINES)[:SAMPLE_LINES] if line.strip()]
    return 2 * sum("\t" not in line and bool(_LAST_CELL.search(line)) for line in sample) > len(sample)


def _with_tabs(text: str, name: str) -> str:
    separator = max(",;", key=text.count)
    try:
        rows = [next(csv.reader([line], delimiter=separator, skipinitialspace=True)) for line in text.split("\n")]
    except csv.Error as error:
        raise ShardtagError(f"cannot read {name}: {error}") from None
    return "\n".join(map("\t".join, rows))
