"""The fields of CoNLL-U: which layer each holds, and the items of FEATS and MISC."""

import re

from shardtag.corpus.batch import NER, TAG, WORD
from shardtag.corpus.io.layout import Layout
from shardtag.corpus.schema import Schema
from shardtag.errors import ShardtagError, option

FIELDS = ("id", "form", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc")
KEYED = ("feats", "misc")  # these hold items such as Case=Nom
ENTITY_FIELD = "misc:NER"

_ESCAPES = {" ": "\\s", "\t": "\\t", "\r": "\\r", "\n": "\\n", "|": "\\p", "\\": "\\\\"}
_CHARACTERS = {escape: character for character, escape in _ESCAPES.items()}
_SPECIAL = re.compile(r"[\s|\\=\x00-\x1f\x7f-\x9f]")
_ESCAPE = re.compile(r"\\[strnp\\]|\\u(?![Dd][89A-Fa-f])[0-9A-F]{4}")


def field_of(layer: str, schema: Schema, layout: Layout) -> str:
    """Return the field that holds a layer, with any key after it, as in "misc:NER"."""
    return {WORD: layout.word or "form", TAG: layout.label or schema.tag_column, NER: ENTITY_FIELD}.get(layer, layer)


def named_field(column: str | None, option_name: str) -> str | None:
    """Return the field that a user means by a name or a number, with any key after it."""
    if column is None:
        return None
    field, colon, key = column.partition(":")
    by_name = {name: name for name in FIELDS} | {str(number): name for number, name in enumerate(FIELDS, 1)}
    found = by_name.get(field.lower())
    if found in (None, "id", "head") or (colon and (found not in KEYED or not key)):
        names = ", ".join(name for name in FIELDS if name not in ("id", "head"))
        raise ShardtagError(f"{option(option_name)}: CoNLL-U has {names}, misc:KEY and feats:KEY, not {column!r}")
    return f"{found}{colon}{key}"


def escape_value(value: str) -> str:
    """Escape a value for MISC or FEATS, as UDPipe does."""
    return _SPECIAL.sub(lambda match: _ESCAPES.get(match[0]) or f"\\u{ord(match[0]):04X}", value)


def value_of(key: str, cell: str) -> str:
    """Return a key's value, unescaped, in a cell such as `name=B-PER|SpaceAfter=No`. If it is absent, return O."""
    value = next((item[len(key) + 1 :] for item in cell.split("|") if item.startswith(f"{key}=")), "O")
    return _ESCAPE.sub(lambda match: _CHARACTERS.get(match[0]) or chr(int(match[0][2:], 16)), value)


def with_value(field: str, key: str, cell: str, value: str) -> str:
    """Set the key's value in a cell. FEATS is sorted and never has O. MISC has O only where the key was."""
    items = {item.partition("=")[0]: item for item in cell.split("|") if item not in ("", "_")}
    if key in items or value != "O":
        items[key] = f"{key}={escape_value(value)}"
    if field == "misc":
        return "|".join(items.values()) or "_"
    return "|".join(sorted((item for item in items.values() if item != f"{key}=O"), key=str.lower)) or "_"
