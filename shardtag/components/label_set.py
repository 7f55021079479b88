"""The LabelSet: what a model keeps of its corpus besides weights."""

from dataclasses import asdict, dataclass, replace
from typing import Any

from shardtag.corpus.feature_columns import FeatureColumn
from shardtag.corpus.io.layout import Layout
from shardtag.text.tokenization import Tokenization

_TEXT_FIELDS = ("marks", "caseless", "lemmas", "splitting_bias", "beam_threshold")


@dataclass(frozen=True)
class Calibration:
    """What turns a model's scores into probabilities."""

    temperature: float
    ceiling: float = 1.0  # no probability is higher, since some errors show in no rival output

    def __post_init__(self) -> None:
        if not (1e-4 < self.temperature < 1e4 and 0 <= self.ceiling <= 1):
            raise ValueError("the calibration is out of range")


@dataclass(frozen=True)
class LearntTokenization:
    """How a corpus is tokenized, for a model that learns to do likewise."""

    by_character: bool  # whether every grapheme cluster is a token
    joins: bool  # whether a token may be several pre-tokens, as "3.5" is
    spaced: bool  # whether one may hold a space
    short: bool  # whether most have one character


@dataclass(frozen=True)
class LabelSet:
    """A model's labels, and how its files hold them. The names and the order of the fields are a stored format."""

    labels: list[str]
    arcs: list[str] | None = None  # of a parser, such as "left det"
    scheme: str | None = None  # how the labels spell spans: see corpus/labels/schemes.py
    columns: int | None = None  # how many a token has besides its label
    format: str | None = None  # what it learnt from: "text", "columns" or "features"
    column: str | None = None  # where CoNLL-U has the labels
    calibration: Calibration | None = None  # if there was dev data
    spelling: str | None = None  # of the spans' labels: see corpus/labels/spellings.py
    layout: Layout | None = None  # of the training file, unless that was the usual one
    cutting: LearntTokenization | None = None  # if the model tokenizes text as its corpus was tokenized
    expansions: list[str] | None = None  # the edits that turn a token into several: see text/edits.py
    analyses: list[str] | None = None  # each a word's UPOS, XPOS and FEATS, between tabs
    lemma_edits: list[str] | None = None
    variants: list[str] | None = None  # of characters: see text/folding/variants.py
    conventions: list[str] | None = None  # of a segmenter's corpus: see text/runs.pyx
    tokenization: Tokenization | None = None  # of a corpus of given tokens
    unannotated: list[str] | None = None  # while a model goes on learning: its labels that the new data never marks
    feature_columns: list[FeatureColumn] | None = None  # those that the template reads besides the word
    marks: dict[str, int] | None = None  # the corpus's typography: see text/folding/typography.py
    caseless: bool | None = None  # whether the model has weights for text that shows no case
    lemmas: list[int] | None = None  # the hashes of the corpus's commonest
    splitting_bias: float | None = None  # against ending a sentence: see components/tokenizer/splitter.py
    beam_threshold: float | None = None  # in prediction, a parser drops the states that trail the best by this much

    def __post_init__(self) -> None:
        if not 0 <= (self.beam_threshold or 0) < 1e4:
            raise ValueError("the beam's threshold is out of range")

    def with_text_fields_of(self, other: "LabelSet") -> "LabelSet":
        """Return it with another's value in each field that older models and the paper's lack."""
        return replace(self, **{name: getattr(other, name) for name in _TEXT_FIELDS})

    def to_record(self) -> dict[str, Any]:
        plain = asdict(replace(self, lemmas=None)) | {"lemmas": self.lemmas}  # it would copy them one by one
        return {name: value for name, value in plain.items() if value is not None}

    @staticmethod
    def from_record(record: dict[str, Any]) -> "LabelSet":
        calibration = Calibration(**record["calibration"]) if "calibration" in record else None
        layout = Layout(**record["layout"]) if "layout" in record else None
        cutting = LearntTokenization(**record["cutting"]) if "cutting" in record else None
        if "tokenization" in record:
            record = {**record, "tokenization": Tokenization(**record["tokenization"])}
        if "feature_columns" in record:
            record = {**record, "feature_columns": [FeatureColumn(**each) for each in record["feature_columns"]]}
        return LabelSet(**{**record, "calibration": calibration, "layout": layout, "cutting": cutting})
