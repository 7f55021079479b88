"""Parses feature templates, in the language of CRF++ with a few more macros. docs/templates.md describes it."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from shardtag.errors import ShardtagError, TemplateError

# A view is what a macro reads of a cell. VIEWS is in the order of the enum in views.pxd.
LEXICON_VIEWS = ("begins", "ends", "inside", "entry")
HINT_VIEWS = ("hint", "hinted")
CLASS_VIEWS = ("cluster", "bigram", "trigram")  # their size is the number of a column of classes
SIZED_VIEWS = ("prefix", "suffix", "shape", *CLASS_VIEWS)
VIEWS = ("x", "lower", "prefix", "suffix", "shape", "class", "repeats", *LEXICON_VIEWS, *HINT_VIEWS, *CLASS_VIEWS)
MOST_RULES = 1000
MOST_MACROS = 100  # in a line
FURTHEST = 100
LARGEST_SIZE = 100
# Those of context.pyx. They follow a token's own columns, so a macro counts them from the end.
CONTEXT_COLUMNS = ("cases", "first", "last", "before", "after", "place", "previous", "next", "title")
EXTRA = -100  # the column `*`
_NAMED_COLUMNS = {"*": EXTRA} | {name: number for number, name in enumerate(CONTEXT_COLUMNS, -len(CONTEXT_COLUMNS))}

_MACRO = re.compile(r"%([a-z]+)\[ *([-+]?[0-9]{1,9}) *, *([0-9]{1,9}|\*|[a-z]+) *(?:, *([0-9]{1,9}) *)?\]")


class Macro(NamedTuple):
    """A view of the cell `offset` tokens away in `column`."""

    offset: int
    view: str
    column: int
    size: int


class Rule(NamedTuple):
    """One line of a template. Its `name` is the line without its macros: lines of one name share their features."""

    name: str
    macros: tuple[Macro, ...]

    @property
    def context(self) -> Macro | None:
        """Its first macro of context. A U line gives no feature where that has nothing to read."""
        return next((macro for macro in self.macros if macro.column < 0), None)


@dataclass(frozen=True)
class Template:
    """A parsed template: its U lines, and its B lines."""

    rules: tuple[Rule, ...]  # features of a label; those that read context come last
    pair_rules: tuple[Rule, ...]  # features of a label with the one before it
    transitions: bool  # the line `B` alone

    @property
    def views(self) -> set[str]:
        return {macro.view for rule in self.rules + self.pair_rules for macro in rule.macros}

    @property
    def reads_lexicon(self) -> bool:
        return not self.views.isdisjoint(LEXICON_VIEWS)

    @property
    def reads_context(self) -> bool:
        return any(rule.context for rule in self.rules + self.pair_rules)


@lru_cache(256)
def mentions_context(text: str) -> bool:
    """Tell whether a template, which may have sections, names a column of context outside its comments."""
    lines = (line for line in text.split("\n") if not line.lstrip().startswith("#"))
    return any(match[3] in CONTEXT_COLUMNS for line in lines for match in _MACRO.finditer(line))


@lru_cache(64)  # every shard and every scoring of the dev data makes its models anew
def parse_template(text: str, columns: int | None = None, source: str = "template", lexicon: bool = False) -> Template:
    """Return the template for tokens with so many columns. Without `columns`, only the syntax is checked."""
    rules: dict[str, list[Rule]] = {"U": [], "B": []}
    transitions = False
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        try:
            if line == "B":
                transitions = True
            elif line[:1] in rules:
                rules[line[0]] += rules_of(line, columns, lexicon)
            elif line and not line.startswith("#"):
                raise ValueError("a template line starts with U, B or #")
            if len(rules["U"]) + len(rules["B"]) > MOST_RULES:
                raise ValueError(f"a template has at most {MOST_RULES:,} features")
        except ValueError as error:
            raise TemplateError(source, number, str(error)) from None
    if columns and not (rules["U"] or rules["B"] or transitions):
        raise ShardtagError(f"{source}: the template has no features")
    rules["U"].sort(key=lambda rule: rule.context is not None)
    return Template(tuple(rules["U"]), tuple(rules["B"]), transitions)


def rules_of(line: str, columns: int | None, lexicon: bool = False) -> list[Rule]:
    """Return the line's rule, or if it reads the column `*`, a rule for each column after the first."""
    _, percent, rest = _MACRO.sub("", line).partition("%")
    if percent:
        raise ValueError(f"{percent + rest[:29]!r} is not a macro such as %x[-1,0] or %suffix[0,0,3]")
    name = _MACRO.sub("%", line)
    macros = [_macro_of(match, columns) for match in _MACRO.finditer(line)]
    if len(macros) > MOST_MACROS:
        raise ValueError(f"a line has at most {MOST_MACROS} macros")
    for macro in macros:
        if macro.view in LEXICON_VIEWS and not lexicon:
            raise ValueError(f"%{macro.view} reads a lexicon, which only a segmenter, a tokenizer and ner have")
    if all(macro.column != EXTRA for macro in macros):
        return [Rule(name, tuple(macros))]
    return [
        Rule(f"{name} {extra}", tuple(m._replace(column=extra) if m.column == EXTRA else m for m in macros))
        for extra in range(1, columns or 1)
    ]


def _macro_of(match: re.Match[str], columns: int | None) -> Macro:
    view, offset, column, size = match.groups()
    if not column.isdigit() and column not in _NAMED_COLUMNS:
        raise ValueError(f"a column is a number or one of {', '.join(_NAMED_COLUMNS)}, not {column[:29]!r}")
    macro = Macro(int(offset), view, _NAMED_COLUMNS.get(column) or int(column), int(size or 0))
    if view not in VIEWS:
        raise ValueError(f"%{view} is not one of {', '.join('%' + name for name in VIEWS)}")
    if view in SIZED_VIEWS and not 0 < macro.size <= LARGEST_SIZE:
        raise ValueError(f"%{view} takes [row,column,size] with a size from 1 to {LARGEST_SIZE}")
    if view not in SIZED_VIEWS and size is not None:
        raise ValueError(f"%{view} takes [row,column]")
    if column in CONTEXT_COLUMNS:
        if view in (*LEXICON_VIEWS, *HINT_VIEWS, *CLASS_VIEWS[1:]):
            raise ValueError(f"%{view} reads the words, which are column 0")
    elif view in (*HINT_VIEWS, *CLASS_VIEWS) and macro.column:
        raise ValueError(f"%{view} reads the words, which are column 0")
    if abs(macro.offset) > FURTHEST:
        raise ValueError(f"{match[0]} looks more than {FURTHEST} tokens away")
    if columns is not None and macro.column >= columns:
        what = "the label column" if macro.column == columns else "a column that the data lacks"
        raise ValueError(f"{match[0]} reads {what}: the last one that features may read is {columns - 1}")
    # The lexicon holds words, whichever column a macro names.
    return macro._replace(column=0) if view in LEXICON_VIEWS else macro
