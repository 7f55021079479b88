"""Feature templates, in the language of CRF++."""

import re
from dataclasses import dataclass
from typing import NamedTuple

from shardtag.corpus.errors import DataError

_MACRO = re.compile(r"%x\[(-?\d+),(\d+)\]")


class Macro(NamedTuple):
    """The cell `offset` tokens away in `column`."""

    offset: int
    column: int


class Rule(NamedTuple):
    """One line. Its `name` is the line without its macros: lines of one name share their features."""

    name: str
    macros: tuple[Macro, ...]


@dataclass(frozen=True)
class Template:
    rules: tuple[Rule, ...]
    transitions: bool


def parse_template(text: str, source: str = "template") -> Template:
    rules, transitions = [], False
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        if line == "B":
            transitions = True
        elif line.startswith("U"):
            macros = tuple(Macro(int(offset), int(column)) for offset, column in _MACRO.findall(line))
            rules.append(Rule(_MACRO.sub("%", line), macros))
        elif line and not line.startswith("#"):
            raise DataError(source, number, "a template line starts with U or B")
    return Template(tuple(rules), transitions)
