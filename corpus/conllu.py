"""CoNLL-U and CoNLL-X: ten tab-separated fields a word, and a blank line after each sentence."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from shardtag.corpus.sources import Block
from shardtag.corpus.tokens import Token

FIELDS = ("id", "form", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc")
ID, FORM, LEMMA, UPOS, XPOS, FEATS, HEAD, DEPREL, DEPS, MISC = range(10)

_NOT_A_WORD = re.compile(r"\d+[-.]\d+")  # multiword tokens and empty nodes


class Sentence(NamedTuple):
    """The fields of each word, and the index of its line in the block."""

    rows: list[list[str]]
    indexes: list[int]

    def column(self, field: int) -> list[str]:
        return [row[field] for row in self.rows]


def read_conllu(block: Block) -> Iterator[Sentence]:
    rows: list[list[str]] = []
    indexes: list[int] = []
    for index, line in enumerate(block.lines):
        row = line.split("\t")
        if len(row) == 10 and row[ID] == str(len(rows) + 1) and row[FORM].strip():
            rows.append(row)
            indexes.append(index)
        elif not line.strip():
            if rows:
                yield Sentence(rows, indexes)
            rows, indexes = [], []
        elif line[0] != "#" and not (len(row) == 10 and _NOT_A_WORD.fullmatch(row[ID])):
            raise block.fault(index, _fault_of(row, len(rows) + 1))
    if rows:
        yield Sentence(rows, indexes)


def _fault_of(row: list[str], expected: int) -> str:
    if len(row) != 10:
        return f"expected 10 tab-separated CoNLL-U fields, found {len(row)}"
    if row[ID] != str(expected):
        advice = "; a blank line must end each sentence" if row[ID] == "1" else ""
        return f"expected the word ID {expected}, found {row[ID]!r}{advice}"
    return "the FORM is empty"


def gold_column(block: Block, sentence: Sentence, field: int) -> list[str]:
    """A column that is to be learnt or scored, and so must be filled in."""
    values = sentence.column(field)
    name = FIELDS[field].upper()
    if "" in values:
        raise block.fault(sentence.indexes[values.index("")], f"the {name} is empty")
    if field in (UPOS, HEAD, DEPREL) and "_" in values:
        advice = "; choose another column with --column" if field == UPOS else ""
        raise block.fault(sentence.indexes[values.index("_")], f"the {name} is missing{advice}")
    return values


def conllu_sentence(number: int, text: str, tokens: list[Token], tag_field: int) -> str:
    """A line of plain text as a CoNLL-U sentence. An empty line has none."""
    if not tokens:
        return ""
    lines = [f"# sent_id = {number}", f"# text = {' '.join(text.split())}"]
    for position, token in enumerate(tokens, 1):
        row = [str(position), token.text, *"________"]
        row[tag_field] = token.tag or "_"
        if token.deprel is not None:
            row[HEAD], row[DEPREL] = str(token.head), token.deprel
        if position < len(tokens) and tokens[position].start == token.end:
            row[MISC] = "SpaceAfter=No"
        lines.append("\t".join(row))
    return "\n".join(lines) + "\n\n"
