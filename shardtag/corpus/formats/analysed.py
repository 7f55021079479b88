"""Writing texts that a model has divided as CoNLL-U, with all that is needed to type them again."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from shardtag.corpus.annotations import Word, sentences_of, texts_of
from shardtag.corpus.cutting import PARAGRAPH_BREAK
from shardtag.corpus.document import Document
from shardtag.corpus.formats.conllu import FIELDS, Conllu
from shardtag.corpus.formats.prose import Prose
from shardtag.corpus.schema import Schema
from shardtag.corpus.sources import Block, count_lines

_ESCAPES = {" ": "\\s", "\t": "\\t", "\r": "\\r", "\n": "\\n", "|": "\\p", "\\": "\\\\"}


@dataclass(frozen=True)
class Analysed(Conllu):
    """A sentence's id is its line and its column in running text. Otherwise it is its record's line and its number."""

    def write(self, document: Document, schema: Schema) -> str:
        origin = document.origin
        assert origin
        texts, sentences = texts_of(document), sentences_of(document)
        ids: Iterator[str]
        if origin.format == Prose.name and schema.finds_sentences:
            ids = _places(origin.block, texts, sentences)
            continues = origin.block.continues
        else:
            lines = map(origin.block.sentence_id, origin.sentence_lines(len(texts)))
            ids = (f"{line}:{n}" for line, each in zip(lines, sentences, strict=True) for n in range(1, len(each) + 1))
            continues = False
        parts = enumerate(zip(texts, sentences, strict=True))
        return "".join(conllu_of(*part, ids, schema.tag_column, opens=n > 0 or not continues) for n, part in parts)


def _places(block: Block, texts: list[str], sentences: list[list[list[Word]]]) -> Iterator[str]:
    line, column = 0, block.first_column
    for text, own in zip(texts, sentences, strict=True):
        for start, end in itertools.pairwise([0, *(words[0].start for words in own), len(text)]):
            passed = text[start:end]
            line += count_lines(passed)
            line_start = max(passed.rfind("\n"), passed.rfind("\r")) + 1
            column = len(passed) - line_start if line_start else column + len(passed)
            if end < len(text):
                yield f"{block.sentence_id(line)}:{column + 1}"


def conllu_of(
    text: str, sentences: Sequence[list[Word]], ids: Iterator[str], tag_column: str, opens: bool = True
) -> str:
    """A text's sentences, each with the next of the `ids`. Unless it `opens` a paragraph, it goes on with one."""
    lines = []
    before = text[: sentences[0][0].start] if sentences else ""
    ends = [*(words[0].start for words in sentences[1:]), len(text)]
    for words, end in zip(sentences, ends, strict=False):
        if opens:
            lines.append("# newpar")
        lines += [f"# sent_id = {next(ids)}", f"# text = {' '.join(text[words[0].start : words[-1].end].split())}"]
        lines += [*_rows(text, words, before, end, tag_column), ""]
        before = ""
        opens = PARAGRAPH_BREAK.search(text, words[-1].end, end) is not None
    return "".join(f"{line}\n" for line in lines)


def _rows(text: str, words: list[Word], before: str, end: int, tag_column: str) -> Iterator[str]:
    field, _, key = tag_column.partition(":")
    tokens = [list(group) for _, group in itertools.groupby(words, lambda word: word.start)]
    number = 1
    for token, following in zip(tokens, [*(token[0].start for token in tokens[1:]), end], strict=True):
        form = text[token[0].start : token[0].end]
        misc = _spacing(before, form, text[token[0].end : following])
        before = ""
        if len(token) > 1:
            yield "\t".join([f"{number}-{number + len(token) - 1}", form, *"_______", "|".join(misc) or "_"])
            misc = []
        for word in token:
            head = "_" if word.head is None else str(word.head)
            row = [
                str(number),
                " ".join(word.text.split()),
                word.lemma,
                "",
                word.xpos,
                word.feats,
                head,
                word.deprel,
                "",
                "|".join(misc),
            ]
            if key:
                row[-1] = "|".join([f"{key}={word.tag}", *misc])
            else:
                row[FIELDS.index(field)] = word.tag
            yield "\t".join([cell or "_" for cell in row])
            number += 1


def _spacing(before: str, form: str, after: str) -> list[str]:
    """The items of MISC that differ from one space after a token, as UDPipe writes them."""
    items = [] if after == " " else [f"SpacesAfter={_escaped(after)}" if after else "SpaceAfter=No"]
    if before:
        items.append(f"SpacesBefore={_escaped(before)}")
    if not form.isalnum() and form != " ".join(form.split()):
        items.append(f"SpacesInToken={_escaped(form)}")
    return items


def _escaped(text: Iterable[str]) -> str:
    return "".join(_ESCAPES.get(c) or (f"\\u{ord(c):04X}" if c.isspace() else c) for c in text)
