"""Word lists as spreadsheets save them. The readers of entries take only spaces and tabs between fields."""

import csv
import re

from shardtag.errors import ShardtagError

# The first field and its end. A space after that makes a name such as "Day, Bob", and a digit before it a number.
_FIRST_FIELD = re.compile(r'".*"([,;]|$)|[^,;]*[^,;\d]([,;])(?! )')
_JSON = re.compile(r'[\[{]\s*["\[{]')
_HEADER = re.compile(r"(word|name|term|entity|text|词|词语)\t(freq(uency)?|count|tag|pos|type|label|词频|词性)\b", re.I)


def plain_list(text: str, name: str) -> str:
    """The list without a header, and with tabs for the commas or semicolons that most of its lines may have."""
    text = text.replace("\ufeff", "").lstrip()
    if _JSON.match(text):
        raise ShardtagError(f"{name} is JSON, and a word list has an entry on each line")
    sample = [line.strip() for line in text.split("\n", 1000)[:1000] if line.strip()]
    separators = [found[1] or found[2] or "," for found in map(_FIRST_FIELD.match, sample) if found]
    if 2 * len(separators) > len(sample) and "\t" not in text:
        rows = (next(csv.reader([line], delimiter=separators[0])) for line in text.split("\n"))
        text = "\n".join(map("\t".join, rows))
    return text.partition("\n")[2] if _HEADER.match(text) else text
