"""Parses the parser's lines of a template: T names an attribute of tokens, and A and L list atoms of a state.

docs/templates.md describes the language.
"""

import re
from typing import NamedTuple

from shardtag.errors import ShardtagError, TemplateError, option
from shardtag.features.templates.template import MOST_RULES, Rule, Template, rules_of

# In the order of the enums in decoding/trees/parser_state.pxd.
PARTS = ("", "l1", "l2", "r1", "r2", "ll", "rr", "first", "last")
TREE_ATTRIBUTES = ("label", "lefts", "rights", "leftset", "rightset", "size", "distance", "gap")
DEEPEST, FURTHEST = 3, 3  # s3 in the stack, and q3 in the queue
MOST_ATOMS = 6
MOST_COLUMNS = 6  # that a tagger gives
QUEUE = -1

_DISTANCE = TREE_ATTRIBUTES.index("distance")
_ATOM = re.compile(r"([sq])([0-9])(?:\.(\w+))?\.(\w+)")


class Atom(NamedTuple):
    """One value that a feature reads of a state, such as `s1.l1.label`."""

    depth: int  # in the stack, or QUEUE
    part: int  # one of PARTS, or the place in the queue
    attribute: int  # one of TREE_ATTRIBUTES, or past them, one of the tokens'


class Feature(NamedTuple):
    name: str
    atoms: list[Atom]


class ParserTemplate(NamedTuple):
    tokens: Template  # gives each token a key for each attribute
    actions: list[Feature]  # the A lines, which score a move's kind
    labels: list[Feature]  # the L lines, which score its label


def tagger_part(text: str) -> str:
    """Return the template with the parser's lines, and the names of sections, left blank."""
    return "\n".join("" if line.strip()[:1] in ("T", "A", "L", "[") else line for line in text.split("\n"))


def parse_parser_template(text: str, columns: int, source: str = "template") -> ParserTemplate:
    """Parse the parser's lines. Attributes that read past `columns` are left out, with every feature that uses them."""
    attributes: dict[str, Rule | None] = {}
    features: dict[str, list[Feature]] = {"A": [], "L": []}
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        try:
            if line.startswith("T"):
                name, rule = _attribute(line, attributes, max(columns, MOST_COLUMNS))
                attributes[name] = rule if all(macro.column < columns for macro in rule.macros) else None
            elif line[:1] in features:
                words = line.partition(":")[2].split()
                if not 0 < len(words) <= MOST_ATOMS:
                    raise ValueError(f"a feature is a colon and 1 to {MOST_ATOMS} atoms, such as A:s0.word q0.tag")
                atoms = [_atom(word, attributes) for word in words]
                if None not in atoms:
                    name = " ".join([line[0], *words])
                    features[line[0]].append(Feature(name, list(filter(None, atoms))))
            if len(attributes) + len(features["A"]) + len(features["L"]) > MOST_RULES:
                raise ValueError(f"a template has at most {MOST_RULES:,} features")
        except ValueError as error:
            raise TemplateError(source, number, str(error)) from None
    if not features["L"]:
        which = "" if columns > 2 else f" that read only words and tags, unless it has {option('gold_tags')}"
        raise ShardtagError(f"{source}: a parser needs L lines{which}: see `shardtag template parse`")
    tokens = Template(tuple(filter(None, attributes.values())), pair_rules=(), transitions=False)
    return ParserTemplate(tokens, features["A"], features["L"])


def feature_groups(template: ParserTemplate) -> list[list[int]]:
    """Return the numbers of the features, in groups that read the same parts of a state, and so change together."""

    def scope(atom: Atom) -> str:
        if atom.depth not in (0, 1):
            return "queue" if atom.depth == QUEUE else "deep"
        is_of_head = not atom.part and (atom.attribute >= len(TREE_ATTRIBUTES) or atom.attribute == _DISTANCE)
        return f"{'head' if is_of_head else 'tree'} {atom.depth}"

    groups: dict[tuple[bool, frozenset[str]], list[int]] = {}
    for number, feature in enumerate(template.actions + template.labels):
        scopes = frozenset(map(scope, feature.atoms))
        if not scopes <= {"head 0", "head 1", "queue"}:
            scopes -= {"head 0", "head 1"}
        groups.setdefault((number < len(template.actions), scopes), []).append(number)
    return list(groups.values())


def _attribute(line: str, known: dict[str, Rule | None], columns: int) -> tuple[str, Rule]:
    name = line[1:].partition(":")[0]
    rules = rules_of(line, columns)
    if not re.fullmatch(r"\w+", name) or len(rules) != 1 or not rules[0].macros:
        raise ValueError("an attribute is a name and macros, such as Tword:%lower[0,0]")
    if name in known or name in TREE_ATTRIBUTES:
        raise ValueError(f"there already is an attribute {name}")
    return name, rules[0]


def _atom(word: str, attributes: dict[str, Rule | None]) -> Atom | None:
    if not (match := _ATOM.fullmatch(word)):
        raise ValueError(f"{word!r} is not an atom such as s0.word, s1.l1.label or q0.tag")
    place, digit, part, name = match.groups(default="")
    queue = place == "q"
    number = int(digit)
    if number > (FURTHEST if queue else DEEPEST) or part not in (PARTS[:1] if queue else PARTS):
        raise ValueError(f"{word}: the nodes are q0 to q{FURTHEST}, and s0 to s{DEEPEST} with {', '.join(PARTS[1:])}")
    if name not in attributes and name not in TREE_ATTRIBUTES:
        raise ValueError(f"{word}: no earlier T line names {name}")
    if name in TREE_ATTRIBUTES and (queue or part not in (PARTS[1:7] if name == "label" else PARTS[:1])):
        raise ValueError(f"{word}: that node has no {name}")
    names = [*TREE_ATTRIBUTES, *(name for name, rule in attributes.items() if rule)]
    if name not in names:
        return None
    return Atom(QUEUE, number, names.index(name)) if queue else Atom(number, PARTS.index(part), names.index(name))
