"""CoNLL-U and CoNLL-X: ten tab-separated fields a word, and a blank line after each sentence."""

import itertools
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from shardtag.corpus import rows
from shardtag.corpus.numbering import numbered
from shardtag.corpus.records import Record, labelled_rows, read_records
from shardtag.corpus.sources import Block
from shardtag.corpus.tokens import Token
from shardtag.corpus.trees import word_in_cycle
from shardtag.errors import DataError

FIELDS = ("id", "form", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc")
ID, FORM, LEMMA, UPOS, XPOS, FEATS, HEAD, DEPREL, DEPS, MISC = range(10)


class Treebank:
    """The words of a block, without its comments, multiword tokens and empty nodes."""

    def __init__(self, block: Block) -> None:
        self.block = block
        try:
            self.cells = rows.read_conllu(block.text)
        except rows.BadLine as error:
            index, expected = error.args
            raise block.fault(index, _fault_of(block.lines[index].split("\t"), expected)) from None

    def fault(self, sentence: int, word: int, cause: str) -> DataError:
        return self.block.fault(int(self.cells.lines()[int(self.cells.sizes()[:sentence].sum()) + word]), cause)

    def check_filled(self, field: int) -> None:
        """A column that is to be learnt or scored must be filled in."""
        if {"", "_"}.isdisjoint(numbered(self.cells, field)[0]):
            return
        name = FIELDS[field].upper()
        for number, values in enumerate(self.cells.column(field)):
            if "" in values:
                raise self.fault(number, values.index(""), f"the {name} is empty")
            if "_" in values and (field in (UPOS, HEAD, DEPREL) or (field == XPOS and {*values} == {"_"})):
                raise self.fault(number, values.index("_"), f"the {name} is missing")

    def gold_heads(self) -> list[list[str]]:
        """The heads, if every word leads to a root."""
        self.check_filled(HEAD)
        sentences = self.cells.column(HEAD)
        for number, heads in enumerate(sentences):
            for word, head in enumerate(heads):
                if not (head.isascii() and head.isdigit() and len(head) < 10 and int(head) <= len(heads)):
                    raise self.fault(number, word, f"the HEAD must be from 0 to {len(heads)}, not {head[:20]!r}")
            if lost := word_in_cycle(list(map(int, heads))):
                raise self.fault(number, lost - 1, "the heads from this word on form a cycle")
        return [[head.lstrip("0") or "0" for head in heads] for heads in sentences]


def treebank_of_records(block: Block, fields: list[int]) -> Treebank:
    """Records whose tokens have these fields of CoNLL-U, checked as a file would be."""

    def sentence(record: Record) -> str:
        lines = []
        for number, row in enumerate(labelled_rows(record, len(fields), ("tag", "head", "deprel")), 1):
            given = {ID: str(number), **dict(zip(fields, row, strict=True))}
            lines.append("\t".join(re.sub("[\t\n]", " ", given.get(field, "_")) for field in range(10)) + "\n")
        return "".join(lines) + "\n"

    sentences = read_records(block, sentence)
    origins = [index for index, text in enumerate(sentences) for _ in range(text.count("\n"))]
    return Treebank(_Rewritten(block.source, block.first_line, "".join(sentences), origins=origins))


@dataclass(frozen=True)
class _Rewritten(Block):
    origins: Sequence[int] = ()  # for each line, the index of the record that it came from

    def fault(self, index: int, cause: str) -> DataError:
        return super().fault(self.origins[index], cause)


def _fault_of(row: list[str], expected: int) -> str:
    if len(row) != 10:
        return f"expected 10 tab-separated CoNLL-U fields, found {len(row)}"
    if row[ID] != str(expected):
        advice = "; a blank line must end each sentence" if row[ID] == "1" else ""
        return f"expected the word ID {expected}, found {row[ID]!r}{advice}"
    return "the FORM is empty"


def conllu_sentences(block: Block, sentences: Iterable[tuple[int, list[Token]]], tag_field: int) -> str:
    """Tokens as CoNLL-U. Each sentence comes with the index of its first line, and an empty one is left out."""
    return "".join(_sentence(block.sentence_id(index), tokens, tag_field) for index, tokens in sentences if tokens)


def _sentence(name: str, tokens: list[Token], tag_field: int) -> str:
    touching = [token.end == following.start for token, following in itertools.pairwise(tokens)] + [False]
    text = "".join(token.text + " " * (not touches) for token, touches in zip(tokens, touching, strict=True))
    lines = [f"# sent_id = {name}", f"# text = {text[:-1]}"]
    for position, token in enumerate(tokens, 1):
        row = [str(position), token.text, *"________"]
        row[tag_field] = token.tag or "_"
        if token.deprel is not None:
            row[HEAD], row[DEPREL] = str(token.head), token.deprel
        if touching[position - 1]:
            row[MISC] = "SpaceAfter=No"
        lines.append("\t".join(row))
    return "\n".join(lines) + "\n\n"
