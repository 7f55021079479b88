"""Comparing files, to merge the annotations of the texts that several of them have."""

import os
from collections import Counter, defaultdict
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from typing import NamedTuple

import xxhash

from shardtag.corpus.exports.merging import Entry, Verdict, verdicts
from shardtag.corpus.io.inception import is_curated
from shardtag.corpus.io.sources import Source


class Texts(NamedTuple):
    """What one file offers for comparison."""

    file: str
    keys: Mapping[int, int]  # the `text_key` of the text that starts on each line
    entries: Callable[[Container[int]], Iterable[Entry]]  # gives the good records with some of those keys


def text_key(text: str) -> int:
    return xxhash.xxh3_64_intdigest(text.encode())


def verdicts_on(source: Source) -> dict[int, Verdict]:
    """Return a file's joint verdicts by their lines. They may have travelled as lists."""
    return {line: Verdict(*verdict) for line, verdict in source.verdicts or ()}


def joint_verdicts(files: Mapping[int, Texts]) -> dict[int, dict[int, Verdict]]:
    """Return, for each file by its number, the verdicts on the texts that another file has too."""
    counts = Counter(key for texts in files.values() for key in set(texts.keys.values()))
    shared = {key for key, count in counts.items() if count > 1}
    groups: dict[int, list[tuple[int, Entry]]] = defaultdict(list)
    for file, texts in files.items():
        for entry in () if shared.isdisjoint(texts.keys.values()) else texts.entries(shared):
            groups[texts.keys[entry.line]].append((file, entry._replace(text="")))
    annotators = _annotators(files)
    idle = _idle([[(annotators[file], entry) for file, entry in group] for group in groups.values()])
    found: dict[int, dict[int, Verdict]] = {file: {} for file in files}
    for group in map(_with_curation, groups.values()):
        seen = [(annotators[file], _without_blanks(each) if annotators[file] in idle else each) for file, each in group]
        for (file, entry), verdict in zip(group, verdicts(seen), strict=True):
            found[file][entry.line] = verdict
    return found


def _annotators(files: Mapping[int, Texts]) -> dict[int, int]:
    """Number each file's annotator. Files of one text in one folder have the same, unless most of them are copies."""
    folders = defaultdict(list)
    for file, texts in files.items():
        if len(texts.keys) == 1:
            folders[os.path.dirname(texts.file)].append(file)
    annotators = {file: file for file in files}
    for folder in folders.values():
        if 2 * len({key for file in folder for key in files[file].keys.values()}) > len(folder):
            annotators |= dict.fromkeys(folder, folder[0])
    return annotators


def _with_curation(group: list[tuple[int, Entry]]) -> list[tuple[int, Entry]]:
    """Take the curated files of a text for its ground truth, unless a record says what that is."""
    if any(each.is_ground_truth for _, entry in group for each in entry.annotations):
        return group
    return [(file, _as_ground_truth(entry) if is_curated(entry.file) else entry) for file, entry in group]


def _as_ground_truth(entry: Entry) -> Entry:
    return entry._replace(annotations=[each._replace(is_ground_truth=not each.is_blank) for each in entry.annotations])


def _without_blanks(entry: Entry) -> Entry:
    return entry._replace(annotations=[each for each in entry.annotations if not each.is_blank])


def _idle(groups: Sequence[Sequence[tuple[int, Entry]]]) -> set[int]:
    """Return the annotators who are blank at most texts with entities. doccano writes every text for each."""
    balance: Counter[int] = Counter()
    for group in groups:
        if any(each.marks for _, entry in group for each in entry.annotations):
            for annotator, entry in group:
                balance[annotator] += sum(1 if each.is_blank else -1 for each in entry.annotations)
    return set(+balance)
