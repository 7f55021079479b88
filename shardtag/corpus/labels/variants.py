"""Labels that differ only in case, Unicode form or spaces around them, such as B-PER and "b- per", are one label."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Mapping

import numpy as np

from shardtag.text.cells import Cells
from shardtag.text.numbering import numbered

_PREFIXED = re.compile(r"([BIMELSUbimelsu][-_])\s*(\S.*)()")
_SUFFIXED = re.compile(r"()(.*\S)\s*([-_][BIMELSU])")


def parts_of(label: str) -> tuple[str, str, str]:
    """Return what stands before a span's type, the type, and what stands after it. Any other label is all type."""
    label = label.strip() or label
    match = _PREFIXED.fullmatch(label) or _SUFFIXED.fullmatch(label)
    return (match[1], match[2], match[3]) if match else ("", label, "")


def type_key(name: str) -> str:
    """Return the key that a type's variants share. Short names keep their case, as P and p may differ."""
    name = name.strip() or name
    is_short = len(name) == 1 or (len(name) == 2 and name.istitle())
    return name if is_short and name != "o" else unicodedata.normalize("NFKC", name).upper()


def tag_key(tag: str) -> str:
    """Return the key that a plain tag's variants share. A mixed case, as of a positional tag, is kept."""
    tag = tag.strip() or tag
    is_of_one_case = tag.isupper() or tag.islower() or (tag.isalpha() and tag.istitle())
    return type_key(tag) if is_of_one_case and sum(map(str.isalpha, tag)) > 1 else tag


def folded(label: str) -> str:
    """Return what the variants of a span's label share."""
    before, name, after = parts_of(label)
    return before.upper() + type_key(name) + after if before or after or name == "o" else name


def relabelled(layer: Cells, rename: Callable[[str], str]) -> Cells:
    """Return the layer with each label renamed."""
    labels, numbers = numbered(layer, 0)
    if (renamed := list(map(rename, labels))) == labels:
        return layer
    names = list(dict.fromkeys(renamed))
    places = {name: number for number, name in enumerate(names)}
    return layer.labelled(Cells.of_strings(names), np.array([places[name] for name in renamed], np.uint16)[numbers])


class LabelVariants:
    """Chooses among a label's variants: that of a model's `labels`, or else the commonest by some `counts`."""

    def __init__(self, labels: Iterable[str], spans: bool, counts: Mapping[str, int] | None = None) -> None:
        self._labels = dict.fromkeys(labels)
        self._spans = spans
        self._key = type_key if spans else tag_key
        self._names: dict[str, str] = {}
        self._is_lower: bool | None = None  # whether letters such as B are
        self._prefer(dict.fromkeys(self._labels, 1))
        self._prefer(counts or {})

    def _prefer(self, counts: Mapping[str, int]) -> None:
        """Settle what is still open."""
        names: Counter[str] = Counter()
        are_lower: Counter[bool] = Counter()
        for label, count in counts.items():
            before, name, _ = self._parts(label)
            names[name] += count
            are_lower[before.islower()] += count * bool(before)
        for name in sorted(names, key=lambda name: (-names[name], name)):
            self._names.setdefault(self._key(name), name)
        if self._is_lower is None and are_lower.total():
            self._is_lower = are_lower[True] > are_lower[False]

    def _parts(self, label: str) -> tuple[str, str, str]:
        return parts_of(label) if self._spans else ("", label.strip() or label, "")

    def chosen(self, label: str) -> str:
        if label in self._labels:
            return label
        before, name, after = self._parts(label)
        name = self._names.get(self._key(name), name)
        if self._spans and name == "o" and not (before or after or self._is_lower):
            return "O"
        return (before.lower() if self._is_lower else before.upper()) + name + after

    def unified(self, tags: Cells) -> Cells:
        return relabelled(tags, self.chosen)
