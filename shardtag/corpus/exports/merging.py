"""Several annotations of one text become one: the ground truth, or else what most annotators marked."""

import bisect
import itertools
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

from shardtag.corpus.exports.annotation import Annotation
from shardtag.corpus.exports.marks import Mark
from shardtag.corpus.labels.variants import type_key

KEPT, MERGED, REPEATED, UNANNOTATED = "kept", "merged", "repeated", "unannotated"


class Entry(NamedTuple):
    """One record of an export."""

    file: str
    line: int
    text: str
    id: str | None
    annotations: Sequence[Annotation]
    lines: int = 1  # if it has a token a line


class Verdict(NamedTuple):
    """What is learnt of a record. A REPEATED one counts at another record of its text."""

    kind: str
    spans: Sequence[Sequence[Any]] = ()
    disputed: Sequence[Sequence[int]] = ()  # stretches that are unknown
    is_binary: bool = False  # whether all but the spans is unknown
    origin: tuple[str, int] | None = None  # the file and line of the annotation that is most like it, if another's
    lines: int = 1  # of the record

    @property
    def is_learnt(self) -> bool:
        return self.kind in (KEPT, MERGED) and not (self.is_binary and not self.spans)


def verdicts(entries: Sequence[tuple[int, Entry]]) -> list[Verdict]:
    """Return the verdicts on all the records of one text, each of which comes with the number of its file or folder."""
    annotations = [each for _, entry in entries for each in entry.annotations]
    if not annotations:
        return [Verdict(UNANNOTATED if file == entries[0][0] else REPEATED, lines=each.lines) for file, each in entries]
    verdict = _merged(annotations)
    copies = 1 if verdict.is_binary else _copies(entries, annotations)
    verdict = verdict._replace(kind=MERGED if len(annotations) > copies else KEPT)
    # The first records of one file stand for the text, so that the corpus keeps that file's order.
    annotated = (index for index, (_, entry) in enumerate(entries) if entry.annotations)
    first_file = [index for index, (file, _) in enumerate(entries) if file == entries[0][0]]
    standing = first_file if len(first_file) == copies else _one_for_each_id(entries, list(annotated), copies)
    records = [entry for _, entry in entries]
    wanted = {_key(Mark(*span)) for span in verdict.spans}
    distances = [_distance(record, wanted) for record in records]
    nearest = sorted(range(len(records)), key=distances.__getitem__)
    if records[0].lines > 1:  # its tokens' lines are its own, so it cannot stand for another record
        standing = nearest[:copies]
    found = [Verdict(REPEATED, lines=record.lines) for record in records]
    best = records[nearest[0]]
    for index in standing:
        is_own = distances[index] == distances[nearest[0]]
        found[index] = verdict._replace(origin=None if is_own else (best.file, best.line), lines=records[index].lines)
    return found


def _distance(entry: Entry, wanted: set[tuple[int, int, str]]) -> tuple[bool, bool, bool, int]:
    """Say how unlike some spans a record's likeliest annotation is. That is the one to mend if they are wrong."""
    distances = (
        (False, not each.is_ground_truth, each.is_blank, len(wanted.symmetric_difference(map(_key, each.marks))))
        for each in entry.annotations
    )
    return min(distances, default=(True, True, True, 0))


def _one_for_each_id(entries: Sequence[tuple[int, Entry]], indexes: list[int], copies: int) -> list[int]:
    """Choose the records that stand for a text, so far as may be of different documents, or of one annotator."""
    seen: set[object] = set()
    first = entries[indexes[0]][1].annotations[0].annotator
    firsts: list[int] = []
    others: list[int] = []
    for index in indexes:
        entry = entries[index][1]
        is_new = entry.annotations[0].annotator == first if entry.id is None else entry.id not in seen
        seen.add(entry.id)
        (firsts if is_new else others).append(index)
    return [*firsts, *others][:copies]


def _copies(entries: Sequence[tuple[int, Entry]], annotations: Sequence[Annotation]) -> int:
    """Return how often the corpus itself has the text, which is as often as any one annotator was given it."""
    ids = Counter(entry.id for _, entry in entries for _ in range(len(entry.annotations) or 1))
    if None not in ids and max(ids.values()) > 1:  # the ids are those of documents, and not of rows
        annotated = {entry.id for _, entry in entries if entry.annotations}
        by_file = Counter(file for file, _ in {(file, entry.id) for file, entry in entries})
        return min(len(annotated), max(by_file.values()))
    given = {
        (file, each.annotator, (entry.file, entry.line) if entry.id is None else entry.id)
        for file, entry in entries
        for each in entry.annotations
        if not each.is_binary
    }
    counts = Counter(document[:2] for document in given)
    disagree = len({frozenset(map(_key, each.marks)) for each in annotations}) > 1
    return 1 if len(counts) == 1 and disagree else max(counts.values(), default=1)


def _key(mark: Mark) -> tuple[int, int, str]:
    return mark.start, mark.end, type_key(mark.label)


def _merged(annotations: Sequence[Annotation]) -> Verdict:
    whole = [each for each in annotations if not each.is_binary]
    voters = [each for each in whole if each.is_ground_truth] or [each for each in whole if not each.is_blank] or whole
    if len(voters) == 1:
        return Verdict(KEPT, [mark[:3] for mark in voters[0].marks])
    marks = {_key(mark): mark for each in voters or annotations for mark in each.marks}
    votes = Counter(key for each in voters or annotations for key in set(map(_key, each.marks)))
    if not voters:
        votes.subtract(_key(mark) for each in annotations for mark in each.rejected)
        for review in (each for each in annotations if each.is_ground_truth):
            answers = dict.fromkeys(map(_key, review.marks), 1) | dict.fromkeys(map(_key, review.rejected), 0)
            votes = Counter({**votes, **answers})
        accepted = [mark[:3] for key, mark in marks.items() if votes[key] > 0]
        return Verdict(KEPT, accepted, is_binary=True)
    agreed = [mark for key, mark in marks.items() if 2 * votes[key] > len(voters)]
    settled, covers = _Cover(agreed), [_Cover(each.marks) for each in voters]
    # A span that most annotators left wholly unmarked is no entity.
    disputed = [
        mark[:2]
        for mark in marks.values()
        if not settled.overlaps(mark) and 2 * sum(cover.overlaps(mark) for cover in covers) >= len(voters)
    ]
    return Verdict(KEPT, [mark[:3] for mark in agreed], sorted(set(disputed)))


class _Cover:
    """The stretches of a text that some marks cover."""

    def __init__(self, marks: Sequence[Mark]) -> None:
        ordered = sorted(mark[:2] for mark in marks)
        self._starts = [start for start, _ in ordered]
        self._reach = [0, *itertools.accumulate((end for _, end in ordered), max)]

    def overlaps(self, mark: Mark) -> bool:
        return self._reach[bisect.bisect_left(self._starts, mark.end)] > mark.start
