"""The output of MeCab, ChaSen and Sudachi: a word and its features on each line, and EOS after each sentence."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from shardtag.corpus.batch import TAG, WORD, Batch, Origin
from shardtag.corpus.detect.sample import Sample
from shardtag.corpus.io.layout import Layout
from shardtag.corpus.io.sentence_blocks import whole_sentences, without_marks
from shardtag.corpus.io.sources import Block
from shardtag.corpus.readers.base import Fit, Reader
from shardtag.corpus.schema import ENTITY, TEXT, Schema
from shardtag.corpus.shapes import mostly
from shardtag.errors import option

_END = "EOS"
_CHUNK = re.compile(r"\* \d+ -?\d+[A-Z]|#[^\t]*$")  # CaboCha's line before a phrase, or a comment
_FEATURES = re.compile(r"[^\t]+\t([^\t,]*,){3}")
_FEATURE = re.compile(r'(?:"([^"]*)"|([^,]*)),')  # UniDic quotes those that may have commas
_PART_OF_SPEECH = re.compile(r"(\w{0,3}(詞|記号)|接[頭尾]辞)(-|$)")


@dataclass(frozen=True)
class MecabReader(Reader):
    """The word is column 1, and each feature is a further column. The tag is the part of speech."""

    name = "mecab"
    description = "MeCab's output"
    advice = "use the task segtag, seg or label"
    offers = (TEXT, WORD, TAG)
    gold_only = True
    multiline = True
    has_columns = True

    tag: int = 1  # the index of its column

    def fit(self, sample: Sample, schema: Schema) -> Fit:
        has_features = mostly(map(_FEATURES.match, _word_lines(sample)))
        if _END in map(str.rstrip, sample.lines):
            return Fit.CERTAIN if has_features or _tag_column(sample) else Fit.NO
        # Without EOS it is a column file, which a segmenter cannot read.
        return Fit.CERTAIN if has_features and sample.is_grouped and schema.predicts(WORD) else Fit.NO

    def open(self, sample: Sample, schema: Schema) -> tuple[Reader, Iterator[Block]]:
        blocks = map(_with_blank_lines, map(without_marks, sample.blocks()))
        return self.with_layout(sample, schema), whole_sentences(blocks, sample.source)

    def with_layout(self, sample: Sample, schema: Schema) -> Reader:
        named = sample.source.layout
        label = named.label or (schema.layout.label if schema.layout.format == self.name else None)
        if named.word not in (None, "1") or (label and not (label.isdecimal() and int(label) > 1)):
            raise sample.fault(f"MeCab has the word in column 1, and {option('label_column')} is a number from 2")
        if label:
            return MecabReader(int(label) - 1, layout=Layout(label=label, format=self.name))
        if schema.predicts(ENTITY):
            raise sample.fault(f"this looks like {self.description}, with no entities: {self.advice}")
        return MecabReader(_tag_column(sample) or 1)

    def read(self, block: Block, schema: Schema) -> Iterator[Batch]:
        kept = ([index for index in record if _is_word(block.lines[index])] for record in self.records(block))
        lines = list(filter(None, kept))
        sentences = [[self._token(block, index) for index in sentence] for sentence in lines]
        yield Batch.of_rows(sentences, (WORD, TAG), Origin(block, self.name, lines=lines))

    def _token(self, block: Block, index: int) -> tuple[str, str]:
        cells = _cells(block.lines[index])
        if len(cells) <= self.tag or not cells[self.tag].strip():
            raise block.fault(index, f"expected a word, a tab and features, with a tag in column {self.tag + 1}")
        return cells[0].strip(), cells[self.tag].strip()


def _with_blank_lines(block: Block) -> Block:
    return block.blanked({index for index, line in enumerate(block.lines) if line.rstrip() == _END})


def _is_word(line: str) -> bool:
    """A space may be a token of MeCab's, but it is no word."""
    return bool(line.partition("\t")[0].strip()) and not _CHUNK.match(line)


def _word_lines(sample: Sample) -> list[str]:
    return [line for line in sample.head if line.rstrip() != _END and _is_word(line)]


def _cells(line: str) -> list[str]:
    word, *fields = line.split("\t")
    if not _FEATURES.match(line):
        return [word, *fields]
    return [word, *(quoted or bare for quoted, bare in _FEATURE.findall(fields[0] + ",")), *fields[1:]]


def _tag_column(sample: Sample) -> int | None:
    """Return the first column with Japanese parts of speech. ChaSen and UniDic put readings before it."""
    columns = enumerate(zip(*map(_cells, _word_lines(sample)), strict=False))
    return next((index for index, cells in columns if index and mostly(map(_PART_OF_SPEECH.match, cells))), None)
