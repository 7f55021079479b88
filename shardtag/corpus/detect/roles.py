"""Finding which columns of a table hold the words and the labels.

What the user says counts first, then what the model remembers, then a header, and last the values themselves. Where
those leave a doubt, the file is refused with the option that settles it.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from shardtag.corpus.batch import DEPREL, HEAD, TAG, WORD, column_layers
from shardtag.corpus.detect.profiles import LABEL_NAME, WORD_NAMES, ColumnProfile, is_label_name
from shardtag.corpus.detect.sample import Sample
from shardtag.corpus.io.layout import USUAL, Layout
from shardtag.corpus.schema import Schema
from shardtag.corpus.shapes import mostly
from shardtag.errors import DataError, option, quoted

_ARC_NAMES = {HEAD: ("head",), DEPREL: ("deprel", "dep", "relation", "rel")}

WORD_FLAG, LABEL_FLAG = option("word_column"), option("label_column")


@dataclass(frozen=True)
class Roles:
    """What the columns of a table are for."""

    columns: dict[str, int]  # of each layer. A file to predict may lack the answers.
    ids: list[int]  # a sentence ends where one of these changes,
    position: int | None  # or where this starts again
    marks_sentences: bool  # whether those are known to end every sentence, so that a blank row means nothing
    layout: Layout


class RoleFinder:
    """This assigns the columns' roles. Except in lists, those between the word and the label are features."""

    def __init__(self, columns: list[ColumnProfile], sample: Sample, schema: Schema, format: str) -> None:
        self._columns = columns
        self._sample = sample
        self._schema = schema
        self._format = format
        self._features = format != "lists" and schema.predicts_only(TAG)
        self._named = sample.source.layout
        self._learnt = schema.layout if schema.layout.format == format else USUAL
        self._arcs = {layer: found for layer in _ARC_NAMES if (found := self._called(_ARC_NAMES[layer]))}
        spare = list(self._arcs.values()) if schema.predicts(HEAD) else []
        self._content = [column for column in columns if not column.is_bookkeeping and column not in spare]

    def roles(self) -> Roles:
        word = self._chosen(self._named.word, WORD_FLAG) or self._remembered(self._learnt.word)
        word = word or self._called(WORD_NAMES)
        label = self._chosen(self._named.label, LABEL_FLAG) or self._label(besides=word)
        if word is label and not self._named.word:
            word = None
        word = word or self._word(besides=label)
        if word is label:
            raise self._sample.fault(f"{quoted(str(word))} cannot hold both the words and the labels")
        self._validate(word, label)
        inputs = self._inputs(word, label)
        layers = dict(zip(column_layers(len(inputs)), inputs, strict=True)) | ({TAG: label} if label else {})
        if self._schema.predicts(HEAD):
            layers |= self._arcs
            if self._schema.gold and len(self._arcs) < len(_ARC_NAMES):
                raise self._sample.fault("a table of trees needs columns named head and deprel")
        taken = set(layers.values())
        others = [column for column in self._columns if column not in taken]
        marks = {column for column in others if column.names_sentences}
        ids = [column.index for column in others if column in marks or column.ids]
        position = next((column.index for column in others if _restarts(column)), None)
        columns = {layer: column.index for layer, column in layers.items()}
        return Roles(columns, ids, position, bool(marks) or position is not None, self._layout(word, label))

    def _layout(self, word: ColumnProfile, label: ColumnProfile | None) -> Layout:
        # Even in a usual file, a model must remember that the user settled an ambiguity.
        if self._is_usual(word, label) and self._format == "columns" and not self._named.has_columns:
            return USUAL
        return Layout(word.reference, label.reference if label else None, (), self._format, len(self._columns))

    def _is_usual(self, word: ColumnProfile, label: ColumnProfile | None) -> bool:
        return word is self._columns[0] and label in (None, self._columns[-1])

    def _called(self, names: Sequence[str]) -> ColumnProfile | None:
        by_name = {column.plain_name: column for column in reversed(self._columns) if column.name}
        return next((by_name[name] for name in names if name in by_name and not by_name[name].ids), None)

    def _find(self, reference: str) -> ColumnProfile | None:
        for same in (str.strip, str.casefold):
            if found := [column for column in self._columns if same(column.name or "") == same(reference)]:
                return found[0]
        return next((column for column in self._columns if str(column.index + 1) == reference), None)

    def _chosen(self, reference: str | None, flag: str) -> ColumnProfile | None:
        """Return the column that the user named."""
        if reference is None:
            return None
        if not (column := self._find(reference)) and (self._schema.gold or flag == WORD_FLAG):
            names = ", ".join(column.reference for column in self._columns)
            raise self._sample.fault(f"{flag}: there is no column {reference!r}; the file has {quoted(names)}")
        return column

    def _remembered(self, reference: str | None) -> ColumnProfile | None:
        """Return the column that the model's training file had, if this file is laid out alike."""
        if reference is None or not reference.isdecimal():
            return self._find(reference) if reference else None
        column = self._find(reference) if len(self._columns) == self._learnt.width else None
        known = self._known()
        labels = self._find(self._learnt.label or "")
        return column if labels in known or not known else None

    def _known(self) -> list[ColumnProfile]:
        """Return the columns that hold the model's own labels."""
        return [column for column in self._columns if not column.filler and column.is_within(self._schema.labels)]

    def _label(self, besides: ColumnProfile | None) -> ColumnProfile | None:
        schema = self._schema
        others = [column for column in self._columns if column is not besides]
        content = [column for column in self._content if column is not besides]
        if schema.predicts_only(WORD) or (not schema.gold and len(self._columns) <= len(schema.layers())):
            return None
        if remembered := self._remembered(self._learnt.label):
            return remembered
        known = [column for column in self._known() if column is not besides]
        if self._columns[-1] in known:
            return self._columns[-1]
        headed = [column for column in others if LABEL_NAME.fullmatch(column.plain_name)]
        for candidates in (known, headed):
            if len(candidates) == 1:
                return candidates[0]
        if not schema.gold:
            is_usual = self._columns[-1].name is None and self._columns[0] in self._content
            return self._columns[-1] if is_usual and len(self._columns) == len(schema.layers()) + 1 else None
        if len(self._columns) == 1:
            raise self._sample.fault("expected at least 2 columns, a word and its label, and found 1")
        return self._label_by_values(others, content, besides)

    def _label_by_values(
        self, others: list[ColumnProfile], content: list[ColumnProfile], word: ColumnProfile | None
    ) -> ColumnProfile:
        first, last = self._columns[0], self._columns[-1]
        spans = [column for column in content if column.spans]
        starts_with_word = first is word or (word is None and first in content and not first.spans)
        # In `Rome B-LOC 0.98` and `Rome B-LOC train`, the last column is no label.
        is_score = last.numbers and any("." in value for value in last.counts)
        is_remark = spans and not last.spans and (last.variety == 1 or is_score)
        if len(self._columns) == 2 and (last.tags or not spans) and last is not word:
            return last
        if self._features and starts_with_word and not (last.filler or is_remark or (spans and last not in content)):
            return last
        if word is None and not spans:
            content = content[1:]
        headed = [column for column in others if is_label_name(column.name or "")]
        for candidates in (spans, headed, [column for column in content if column.tags], content):
            if len(candidates) == 1:
                return candidates[0]
            if candidates:
                raise self._ambiguity(f"the labels could be {' or '.join(map(str, candidates))}", LABEL_FLAG)
        raise self._ambiguity("no column looks like labels", LABEL_FLAG)

    def _word(self, besides: ColumnProfile | None) -> ColumnProfile:
        others = [column for column in self._columns if column is not besides] or self._columns
        first, *later = [column for column in self._content if column is not besides] or others
        # In `NN dog B-NP`, the word comes second.
        varied = (column for column in later if not column.tags and 2 * column.variety >= 3 * first.variety)
        return next(varied, first) if first.tags or first.variety == 1 < len(first.values) else first

    def _validate(self, word: ColumnProfile, label: ColumnProfile | None) -> None:
        """Refuse a reading that gives odd words or labels, unless the user named its columns."""
        is_text = word.plain_name in ("text", "sentence") and mostly(" " in value for value in word.values)
        if (word.sentences or is_text) and not self._named.word:
            advice = f"to tag the text in a column, use {option('text_field')}; if they are words"
            raise self._ambiguity(f"{word} seems to hold sentences, not words: {advice}", WORD_FLAG)
        if label is None or self._named.has_columns or self._remembered(self._learnt.label):
            return
        if word.positions and word.variety > 2 and word.name is None:
            raise self._ambiguity(f"the words, in {word}, count 1, 2, 3", f"{WORD_FLAG} and {LABEL_FLAG}")
        if not self._schema.gold or label.is_within(self._schema.labels):
            return
        if word.spans and word.variety > 1 and not label.spans:
            raise self._ambiguity(f"the words, in {word}, look like labels", f"{WORD_FLAG} and {LABEL_FLAG}")
        seem_swapped = _are_varied(label, word) or (word.tags and _are_wordy(label, word))
        if seem_swapped and not label.tags and label.name is None:
            cause = f"the labels, in {label}, are as varied as the words, in {word}"
            raise self._ambiguity(cause, f"{WORD_FLAG} and {LABEL_FLAG}")

    def _inputs(self, word: ColumnProfile, label: ColumnProfile | None) -> list[ColumnProfile]:
        """Return the word and the columns that features read."""
        wanted = self._schema.inputs
        later = [column for column in self._columns[word.index + 1 :] if column is not label]
        if word.name is not None:
            later = [column for column in later if not column.is_bookkeeping]
        if wanted is None:
            return [word, *later] if self._features and self._is_usual(word, label) else [word]
        if len(wanted) <= 1 or not self._schema.predicts_only(TAG):
            return [word]
        if len(later) + 1 != len(wanted):
            expected = f"{len(wanted) + 1}" if self._schema.gold else f"{len(wanted)} or {len(wanted) + 1}"
            advice = "" if self._schema.gold else f": {self._schema.needs}"
            missing = f": {self._schema.missing_column}" if len(later) + 1 < len(wanted) else ""
            raise self._sample.fault(f"expected {expected} columns, found {len(self._columns)}{missing}{advice}")
        return [word, *later]

    def _ambiguity(self, cause: str, flag: str) -> DataError:
        return self._sample.fault(f"{quoted(cause)}: say which is meant with {flag}")


def _restarts(column: ColumnProfile) -> bool:
    """Say whether it numbers the tokens of each sentence, from 0 or 1."""
    counts = column.positions and all(map(str.isdecimal, column.counts)) and {"1", "2"} <= column.counts.keys()
    return counts and column.variety < len(column.values)


def _are_varied(labels: ColumnProfile, words: ColumnProfile) -> bool:
    if labels.variety > 20:
        return 5 * labels.variety >= 4 * words.variety
    return labels.variety >= 6 and 2 * labels.variety > 3 * words.variety


def _are_wordy(labels: ColumnProfile, tags: ColumnProfile) -> bool:
    """Say whether `DT the`, which has the label first, is likelier than words in capitals with labels in lower case."""
    return labels.variety >= tags.variety > 1 and not labels.numbers
