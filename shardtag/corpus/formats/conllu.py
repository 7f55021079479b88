"""CoNLL-U and CoNLL-X: ten tab-separated fields a word, and a blank line after each sentence."""

import itertools
import re
from collections.abc import Iterator

from shardtag.corpus import rows
from shardtag.corpus.document import HEAD, TAG, WORD, Document, Origin
from shardtag.corpus.formats.base import Fit, Format
from shardtag.corpus.numbering import numbered
from shardtag.corpus.schema import Schema
from shardtag.corpus.sources import Block
from shardtag.corpus.tokens import Token
from shardtag.errors import ShardtagError

FIELDS = ("id", "form", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc")

_FIRST_TOKEN = re.compile(r"(1|1-\d+|0\.1)(\t[^\t]*){5}|\d+([-.]\d+)?(\t[^\t]*){9}$")
_METADATA = re.compile(r"# *\w+( \w+)? *=|# new(doc|par)")


class Conllu(Format):
    """Comments, multiword tokens and empty nodes are not read, but are written back."""

    name = "conllu"
    description = "CoNLL-U"
    endings = (".conllu",)
    multiline = True
    independent_lines = False

    def serves(self, schema: Schema) -> bool:
        return (schema.gold or not schema.raw) and not schema.ready_made

    def fit(self, sample: list[str], schema: Schema) -> Fit:
        if _starts_as_conllu(sample):
            return Fit.CERTAIN
        if not schema.has_trees:
            return Fit.NO
        if schema.gold:
            return Fit.POSSIBLE
        # Another table is better refused as bad CoNLL-U than parsed line by line.
        is_table = all("\t" in line for line in sample) if sample else TAG in schema.layers()
        return Fit.PLAUSIBLE if is_table else Fit.NO

    def read(self, block: Block, schema: Schema) -> Iterator[Document]:
        try:
            cells = rows.read_conllu(block.text)
        except rows.BadLine as error:
            index, expected_id = error.args
            raise block.fault(index, _cause(block.lines[index].split("\t"), expected_id)) from None
        fields = {layer: _field_of(layer, schema) for layer in schema.layers()}
        layers = {layer: cells.pick([FIELDS.index(field)]) for layer, field in fields.items() if field in FIELDS}
        yield check_filled(Document(None, layers, origin=Origin(block, self.name, cells)), schema)

    def write(self, document: Document, schema: Schema) -> str:
        if schema.ready_made:
            raise ShardtagError("ready-made features have no words to write as CoNLL-U")
        origin = document.origin
        assert origin
        if origin.rows and origin.format == self.name:
            answers = {FIELDS.index(_field_of(layer, schema)): document.layers[layer] for layer in schema.answers}
            return rows.rewrite(origin.rows, answers)
        sentences = document.tokens()
        ids = map(origin.block.sentence_id, origin.sentence_lines(len(sentences)))
        return "".join(_sentence(id, tokens, schema) for id, tokens in zip(ids, sentences, strict=True) if tokens)


def _field_of(layer: str, schema: Schema) -> str:
    return {WORD: "form", TAG: schema.tag_column}.get(layer, layer)


def check_filled(document: Document, schema: Schema) -> Document:
    """The document, if none of its tags and arcs is left blank."""
    for layer, cells in document.layers.items():
        if layer not in (TAG, *schema.answers) or layer == WORD or {"", "_"}.isdisjoint(numbered(cells, 0)[0]):
            continue
        field = _field_of(layer, schema)
        for sentence, values in enumerate(cells.column(0)):
            if "" in values:
                raise document.fault(f"the {field.upper()} is empty", sentence, values.index(""))
            # Elsewhere "_" is a value, such as no morphology.
            if "_" in values and (field in ("upos", HEAD, "deprel") or (field == "xpos" and {*values} == {"_"})):
                raise document.fault(f"the {field.upper()} is missing", sentence, values.index("_"))
    return document


def _starts_as_conllu(sample: list[str]) -> bool:
    """A damaged file does too, so that it gets the message that fits."""
    row = next((line for line in sample if not line.startswith("#")), None)
    if row is None:
        return bool(sample and _METADATA.match(sample[0]))
    return bool(_FIRST_TOKEN.match(row)) and (row.count("\t") == 9 or row != sample[0] or "\t_" in row)


def _cause(row: list[str], expected_id: int) -> str:
    if len(row) != len(FIELDS):
        return f"expected 10 tab-separated CoNLL-U fields, found {len(row)}"
    if row[0] != str(expected_id):
        advice = "; a blank line must end each sentence" if row[0] == "1" else ""
        return f"expected the word ID {expected_id}, found {row[0]!r}{advice}"
    return "the FORM is empty"


def _sentence(id: str, tokens: list[Token], schema: Schema) -> str:
    touching = [token.end == following.start for token, following in itertools.pairwise(tokens)] + [False]
    text = "".join(token.text if touches else f"{token.text} " for token, touches in zip(tokens, touching, strict=True))
    lines = [f"# sent_id = {id}", f"# text = {text[:-1]}"]
    blank_row = dict.fromkeys(FIELDS, "_")
    for position, token in enumerate(tokens, 1):
        row = {**blank_row, "id": str(position), "form": token.text, schema.tag_column: token.tag or "_"}
        if token.deprel is not None:
            row.update(head=str(token.head), deprel=token.deprel)
        if touching[position - 1]:
            row["misc"] = "SpaceAfter=No"
        lines.append("\t".join(row.values()))
    return "\n".join(lines) + "\n\n"
