"""Converts a Table of 32-bit integers to and from the small, lossless form that docs/model-format.md describes."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

import numpy as np
from numpy.typing import NDArray

from shardtag.features import varint
from shardtag.features.arrays import Keys, new_array
from shardtag.features.table import Table

BLOCK_ROWS = 1 << 14  # that are expanded at a time


class Blocks(NamedTuple):
    """A table of weights, as blocks of its rows in order. They can be read once."""

    rows: int
    shift: int  # zero bits that all the weights end in
    tables: Iterable[Table]


class CompactTables(Mapping[str, Table]):
    """Tables that stay in their compact forms. One is expanded when it is read, for as long as it is in use."""

    def __init__(self, forms: dict[str, dict[str, Any]]) -> None:
        self.forms = forms
        self._in_use: WeakValueDictionary[str, Table] = WeakValueDictionary()

    def __getitem__(self, name: str) -> Table:
        if (table := self._in_use.get(name)) is None:
            table = self._in_use[name] = expand(self.forms[name])
        return table

    def __contains__(self, name: object) -> bool:
        return name in self.forms

    def __iter__(self) -> Iterator[str]:
        return iter(self.forms)

    def __len__(self) -> int:
        return len(self.forms)


def keys_of(tables: Mapping[str, Table], name: str) -> Keys:
    return expand_keys(tables.forms[name]["key_gaps"]) if isinstance(tables, CompactTables) else tables[name].keys


def shape_of(tables: Mapping[str, Table], name: str) -> tuple[int, int]:
    """Return a table's numbers of rows and of entries."""
    if not isinstance(tables, CompactTables):
        return len(tables[name].keys), len(tables[name])
    form = tables.forms[name]
    return varint.count(form["sizes"]), varint.count(form["labels"])


def compact_forms(tables: Mapping[str, Table]) -> dict[str, dict[str, Any]]:
    if isinstance(tables, CompactTables):
        return tables.forms
    return {name: compact(table) for name, table in tables.items()}


def blocks_of(tables: Mapping[str, Table], name: str) -> Blocks:
    """Return a table of weights so that a compact one need never be expanded whole."""
    if not isinstance(tables, CompactTables):
        table = tables[name]
        return Blocks(len(table.keys), shared_zeros(table["weight"]), [table])
    form = tables.forms[name]
    return Blocks(varint.count(form["sizes"]), form["arrays"]["weight"][0], _expand_blocks(form))


def compact(table: Table) -> dict[str, Any]:
    return {
        "key_gaps": compact_keys(table.keys),
        "sizes": varint.encode(table.sizes),
        "labels": varint.encode(table.labels),
        "arrays": {name: _without_shared_zeros(array) for name, array in table.arrays.items()},
    }


def compact_keys(keys: Keys) -> NDArray[np.uint8]:
    """Encode keys as the gaps between them, which are small if the keys ascend."""
    return varint.encode(np.diff(keys, prepend=np.uint64(0)))


def expand_keys(gaps: NDArray[np.uint8]) -> Keys:
    keys = decoded(gaps, np.uint64)
    return np.cumsum(keys, out=keys)


def shared_zeros(values: NDArray[np.int32]) -> int:
    """Return the number of zero bits that all values end in, as perceptron weights and rounded ones do."""
    bits = int(np.bitwise_or.reduce(values)) or 1
    return (bits & -bits).bit_length() - 1


def _without_shared_zeros(values: NDArray[np.int32]) -> tuple[int, NDArray[np.uint8]]:
    shift = shared_zeros(values)
    return shift, varint.encode(values >> shift)


def _expand_blocks(form: dict[str, Any]) -> Iterator[Table]:
    rest: dict[tuple[str, ...], NDArray[np.uint8]] = {(part,): form[part] for part in ("key_gaps", "sizes", "labels")}
    rest |= {("arrays", name): data for name, (_, data) in form["arrays"].items()}

    def take(count: int, *part: str) -> NDArray[np.uint8]:
        data = rest[part]
        size = varint.span(data, count)
        rest[part] = data[size:]
        return data[:size]

    last_key = None
    while any(map(len, rest.values())):
        if not len(sizes := take(BLOCK_ROWS, "sizes")):
            raise ValueError("the sizes of a table's arrays disagree")
        entries = int(decoded(sizes, np.uint16).sum(dtype=np.int64))
        arrays = {name: (shift, take(entries, "arrays", name)) for name, (shift, _) in form["arrays"].items()}
        labels, gaps = take(entries, "labels"), take(BLOCK_ROWS, "key_gaps")
        block = expand({"key_gaps": gaps, "sizes": sizes, "labels": labels, "arrays": arrays}, last_key)
        last_key = block.keys[-1]
        yield block


def expand(form: dict[str, Any], after: np.uint64 | None = None) -> Table:
    """The first key of a later block is a gap too, `after` the last key of the block before."""
    arrays = {}
    for name, (shift, data) in form["arrays"].items():
        arrays[name] = decoded(data, np.int32)
        arrays[name] <<= shift
    keys = expand_keys(form["key_gaps"])
    if after is not None:
        keys += after
    if not (keys[1:] > keys[:-1]).all() or (after is not None and keys[0] <= after):
        raise ValueError("a table's keys are out of order")
    return Table(keys, decoded(form["sizes"], np.uint16), decoded(form["labels"], np.uint16), arrays)


def decoded(data: NDArray[np.uint8], dtype: type[np.integer[Any]]) -> NDArray[Any]:
    values = new_array(len(data), dtype)
    return values[: varint.decode(data, values)]
