"""Label schemes: how a file's labels spell segments.

BIO, IOB1, BIOES and their kin mark spans, and are read as conlleval reads them. A span's kind is what follows
the letter, such as "-PER". Every other label, O among them, is a segment of one token with the kind "=LABEL".
"""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shardtag.corpus.batch import KNOWN, TAG, Batch
from shardtag.corpus.labels.partial import Knowledge, are_only_marked, knowledge_of
from shardtag.corpus.labels.segments import SETS, LabelCounts, SegmentLabels, first_tokens, sizes_of
from shardtag.corpus.labels.spellings import SPELLINGS
from shardtag.corpus.labels.variants import folded, parts_of, relabelled
from shardtag.text.cells import Cells
from shardtag.text.numbering import count_cells, numbered

_SPAN_LABEL = re.compile(r"[BIMELSU]([-_].+)?", re.DOTALL)
# Counted beside the labels, to tell the schemes apart.
_OPENED_BY_I = "opened by I"
_OPENED_BY_B = "opened by a needless B"
_RESUMED = "resumed after a label that is no span's"


class Segments(NamedTuple):
    """For each token of some sentences: its letter, the number of its kind, and whether a segment starts there."""

    letters: NDArray[np.str_]
    kinds: NDArray[np.intp]
    starts: NDArray[np.bool_]
    kind_names: list[str]

    @property
    def sizes(self) -> NDArray[np.uint32]:
        return sizes_of(self.starts).astype(np.uint32)


def is_span_label(label: str) -> bool:
    return _SPAN_LABEL.fullmatch(label) is not None


def split_label(label: str, spans: bool) -> tuple[str, str]:
    """Return a label's letter and kind: ("B", "-PER") for B-PER, and ("O", "=NN") for NN."""
    return (label[0], label[1:]) if spans and is_span_label(label) else ("O", f"={label}")


def kind_of(label: str, spelling: str | None) -> str:
    return split_label(SPELLINGS[spelling].read(label), spans=True)[1]


def unannotated(earlier: Sequence[str], found: Sequence[str], spelling: str | None = None) -> list[str]:
    """Return those labels of an earlier model whose kind of span a corpus never marks."""
    marked = {kind_of(label, spelling) for label in (*found, "O")}
    return [label for label in earlier if kind_of(label, spelling) not in marked]


def read_segments(tags: Cells, spans: bool = True) -> Segments:
    """Return the segments that a layer of labels spells."""
    labels, tokens = numbered(tags, 0)
    parts = [split_label(label, spans) for label in labels]
    kind_names, kinds = np.unique(np.array([kind for _, kind in parts], object), return_inverse=True)
    opens, closes = (np.array([letter in group for letter, _ in parts], bool)[tokens] for group in ("BSUO", "ELSUO"))
    kinds = kinds[tokens]
    opens[1:] |= closes[:-1] | (kinds[1:] != kinds[:-1])
    opens[first_tokens(tags.sizes())] = True
    return Segments(np.array([letter for letter, _ in parts], "U1")[tokens], kinds, opens, kind_names.tolist())


def _follows_its_kind(kinds: NDArray[np.intp], sentence_sizes: NDArray[np.uint32]) -> NDArray[np.bool_]:
    follows: NDArray[np.bool_] = kinds == np.roll(kinds, 1)
    follows[first_tokens(sentence_sizes)] = False
    return follows


def respelled(tags: Cells, spelling: str | None) -> Cells:
    """Return the labels in the standard spelling."""
    return tags if spelling is None else relabelled(tags, SPELLINGS[spelling].read)


def as_bio(tags: Cells) -> Cells:
    """Return the same spans in BIO, from any scheme and spelling. A run of a bare label, such as PERSON, is one.

    A span's tokens may have variants of its type, and it takes that of the first.
    """

    def standard(label: str) -> str:
        label = "".join(parts_of(label))
        for spelling in SPELLINGS.values():
            if spelling.pattern.fullmatch(label):
                return spelling.read(label)
        return (
            "O" if label in ("O", "o", "0", "_", "-") else f"{label}-ENTITY" if is_span_label(label) else f"I-{label}"
        )

    tags = relabelled(tags, standard)
    segments = read_segments(tags)
    starts = read_segments(relabelled(tags, folded)).starts
    kinds = np.repeat(segments.kinds[starts], sizes_of(starts))
    names = ["O" if kind == "=O" else f"{letter}-{kind[1:]}" for kind in segments.kind_names for letter in "IB"]
    return tags.labelled(Cells.of_strings(names), (2 * kinds + starts).astype(np.uint16))


def count_labels(tags: Cells) -> LabelCounts:
    """Return the labels' counts, and those that `recognise_scheme` needs besides."""
    labels = count_cells(tags, 0)
    counts = Counter({("label", label): count for label, count in labels.items()})
    for name in ("suffix", None):
        if any(is_span_label(SPELLINGS[name].read(folded(label))) for label in labels):
            clues = _count_clues(respelled(relabelled(tags, folded), name))
            counts.update({(f"spans {name}", clue): count for clue, count in clues.items()})
    return counts


def _count_clues(tags: Cells) -> dict[str, int]:
    segments = read_segments(tags)
    fresh = segments.letters[~_follows_its_kind(segments.kinds, tags.sizes())]
    foreign = (segments.letters == "O") & (np.array(segments.kind_names) != "=O")[segments.kinds]
    after = np.roll(foreign, 1)
    after[first_tokens(tags.sizes())] = False
    return {
        _OPENED_BY_I: int((fresh == "I").sum()),
        _OPENED_BY_B: int((fresh == "B").sum()),
        _RESUMED: int(np.isin(segments.letters[after], [*"IMEL"]).sum()),
    }


def recognise_scheme(counts: LabelCounts) -> tuple[str, str | None]:
    """Return the scheme of a corpus, and the name of its spelling."""
    written = {label: count for (kind, label), count in counts.items() if kind == "label"}
    for name, spelling in SPELLINGS.items():
        labels = {spelling.read(label): count for label, count in written.items()}
        counted = f"spans {None if name == 'lower' else name}"  # clues are counted whatever the case
        clues = Counter({clue: count for (kind, clue), count in counts.items() if kind == counted})
        is_used = name is None or (clues.total() > 0 and any(map(spelling.pattern.fullmatch, written)))
        if is_used and (scheme := _scheme_of(labels, clues)) != "tags":
            return scheme, name
    return "tags", None


def _scheme_of(labels: dict[str, int], clues: Counter[str]) -> str:
    letters = [label[0] for label in labels if is_span_label(label)]
    if not {"B", "I"} & {*letters} or 2 * (len(letters) + ("O" in labels)) <= len(labels):
        return "tags"
    if {*letters} <= {"B", "I"} and clues[_OPENED_BY_I] - clues[_RESUMED] > clues[_OPENED_BY_B]:
        return "IOB1"
    # No scheme of ours could write I-PER E-PER without a B, nor B B2 E.
    continuing = sum(count for label, count in labels.items() if split_label(label, True)[0] in "IMEL")
    if "B" not in letters or 100 * clues[_RESUMED] > continuing:
        return "tags"
    return "BIO" if {*letters} <= {"B", "I"} else "BIOES"


class Scheme:
    """One corpus's way to spell segments.

    It turns its labels into BMES labels, which the decoders keep well formed, and back.
    """

    def __init__(
        self, name: str, labels: Sequence[str], spelling: str | None = None, unannotated: Sequence[str] = ()
    ) -> None:
        """`unannotated` are labels of an earlier model, whose kinds the corpus never marks."""
        self.spans = name != "tags"
        self._spelling = spelling
        written = {SPELLINGS[spelling].read(label): label for label in labels}
        parts = [split_label(label, self.spans) for label in written]
        self.segment_labels = SegmentLabels(
            (f"{place}-{kind}" for letter, kind in parts for place in ("S" if letter == "O" else "BMES")),
            (kind_of(label, spelling) for label in unannotated),
        )
        used = {letter for letter, _ in parts}

        def first_used(letters: str) -> str:
            return next((letter for letter in letters if letter in used), "I")

        letters = {"B": first_used("B"), "M": first_used("M"), "E": first_used("ELM"), "S": first_used("SUBEL")}
        # IOB1 has a second form of each label, for a span that is contiguous with one of its kind.
        self._contiguous_differs = name == "IOB1"
        choices = [dict.fromkeys("BMES", "I"), letters] if self._contiguous_differs else [letters]
        places = [(label[0], label[2:]) for label in self.segment_labels.names]
        names = [kind[1:] if kind[:1] == "=" else choice[place] + kind for choice in choices for place, kind in places]
        self.names = [written.get(name) or SPELLINGS[spelling].write(name) for name in names]
        self._kinds = np.unique(np.array([kind for _, kind in places], object), return_inverse=True)[1]

    def encode(self, gold: Batch, whole_spans: bool = False) -> NDArray[np.uint16]:
        """Return each token's BMES label, or the number of a set of them.

        Partial annotation gives the labels of single tokens, unless it is known to give `whole_spans`.
        """
        segments = read_segments(respelled(gold.layers[TAG], self._spelling), self.spans)
        kinds, knowledge = segments.kinds[segments.starts], knowledge_of(gold)[segments.starts]
        numbers = self.segment_labels.encode(segments.sizes, segments.kind_names, kinds, knowledge)
        if_fully_annotated = self.segment_labels.widen_outside(numbers)
        if KNOWN not in gold.layers:
            return if_fully_annotated
        # An O among partial annotation is meant, whatever the rest of the corpus marks.
        if_partial = numbers if whole_spans else self._sets(gold.layers[TAG])
        is_partial = np.repeat(are_only_marked(gold), gold.sizes()) & (knowledge_of(gold) != Knowledge.UNMARKED)
        return np.where(is_partial, if_partial, if_fully_annotated).astype(np.uint16)

    def exact(self, tags: Cells) -> NDArray[np.uint16]:
        """Return each token's BMES label, taking every label as it stands."""
        segments = read_segments(respelled(tags, self._spelling), self.spans)
        return self.segment_labels.encode(segments.sizes, segments.kind_names, segments.kinds[segments.starts])

    def _sets(self, labels: Cells) -> NDArray[np.intp]:
        """Without its neighbours, a label such as B-PER does not show where its span ends."""
        size = len(self.segment_labels.names)
        names, tokens = numbered(labels, 0)
        sets = np.array([size + len(SETS) + self.names.index(name) if name in self.names else size for name in names])
        return sets[tokens]

    def allowed(self, number: int) -> NDArray[np.bool_]:
        """Tell for each BMES label whether it is in a set of `encode`."""
        name = number - len(self.segment_labels.names) - len(SETS)
        return self.segment_labels.allowed(number) if name < 0 else self.written_as(self.names[name])

    def decode(self, labels: NDArray[np.uint16], tokens: Cells) -> NDArray[np.uint16]:
        """Return, for each token, the index of its label in `names`."""
        if not self._contiguous_differs:
            return labels
        contiguous = _follows_its_kind(self._kinds[labels], tokens.sizes())
        return np.where(contiguous, labels + len(self._kinds), labels).astype(np.uint16)

    def written_as(self, name: str) -> NDArray[np.bool_]:
        """Tell for each BMES label whether it may be written as `name`."""
        return np.asarray(np.array([each == name for each in self.names]).reshape(-1, len(self._kinds)).any(axis=0))
