"""Holds weights in the form in which they are shipped, mixed and stored. A label must fit in 16 bits."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shardtag.features.arrays import Keys, Labels, new_array
from shardtag.features.union import union


@dataclass(frozen=True, eq=False)
class Table:
    """A sparse matrix of feature keys by labels, in which each of the named `arrays` has one value an entry.

    Row i has the key `keys[i]` and the next `sizes[i]` entries. Keys ascend, and a row's labels too.
    """

    keys: Keys
    sizes: NDArray[np.uint16]
    labels: Labels
    arrays: dict[str, NDArray[Any]]

    def __post_init__(self) -> None:
        # Compiled code trusts these.
        entries = {len(self.labels), int(self.sizes.sum(dtype=np.int64)), *map(len, self.arrays.values())}
        if len(entries) > 1 or len(self.keys) != len(self.sizes) or not self.sizes.all():
            raise ValueError("the sizes of a table's arrays disagree")

    @staticmethod
    def empty(*names: str) -> "Table":
        nothing = np.empty(0, np.uint16)
        return Table(np.empty(0, np.uint64), nothing, nothing, {name: np.empty(0, np.int32) for name in names})

    @staticmethod
    def of_entries(keys: Keys, labels: NDArray[Any], weights: NDArray[Any]) -> "Table":
        """Make a table from the weights of distinct entries, in any order."""
        order = np.lexsort((labels, keys))
        rows, sizes = np.unique(keys, return_counts=True)
        values = {"weight": weights[order].astype(np.int32)}
        return Table(rows, sizes.astype(np.uint16), labels[order].astype(np.uint16), values)

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, name: str) -> NDArray[Any]:
        return self.arrays[name]

    @property
    def nbytes(self) -> int:
        pattern = self.keys.nbytes + self.sizes.nbytes + self.labels.nbytes
        return pattern + sum(array.nbytes for array in self.arrays.values())

    def has_label(self, labels: int) -> NDArray[np.bool_]:
        """Return, for each of so many labels, whether it has an entry."""
        return np.bincount(self.labels, minlength=labels) > 0

    def relabelled(self, old: Sequence[str], new: Sequence[str]) -> "Table":
        """Return the table for more labels, among which its own keep their order."""
        numbers = {name: number for number, name in enumerate(new)}
        renumbered = np.array([numbers[name] for name in old], np.uint16)
        return Table(self.keys, self.sizes, renumbered[self.labels], self.arrays)

    def with_arrays(self, **arrays: NDArray[Any]) -> "Table":
        """Return the same entries with other arrays."""
        return Table(self.keys, self.sizes, self.labels, arrays)

    def where(self, keep: NDArray[np.bool_]) -> "Table":
        """Return the entries for which `keep` is true."""
        if keep.all():
            return self
        kept_so_far = np.cumsum(keep, dtype=np.int32)[np.cumsum(self.sizes, dtype=np.int64) - 1]
        sizes = np.diff(kept_so_far, prepend=0).astype(np.uint16)
        # By number, since a mask costs a mispredicted branch an entry.
        rows, entries = np.flatnonzero(sizes), np.flatnonzero(keep)
        arrays = {name: array[entries] for name, array in self.arrays.items()}
        return Table(self.keys[rows], sizes[rows], self.labels[entries], arrays)

    def split(self, blocks: int) -> list["Table"]:
        """Return views of `blocks` equal ranges of keys."""
        bounds = np.array([(block << 64) // blocks for block in range(1, blocks)], np.uint64)
        parts = []
        first_row = first = 0
        for end_row in [*np.searchsorted(self.keys, bounds).tolist(), len(self.keys)]:
            parts.append(self._rows(first_row, end_row, first))
            first_row, first = end_row, first + len(parts[-1])
        return parts

    def block(self, block: int, blocks: int) -> "Table":
        """Return one of the views that `split` gives."""
        start, stop = ((number << 64) // blocks for number in (block, block + 1))
        first_row = int(self.keys.searchsorted(np.uint64(start)))
        end_row = int(self.keys.searchsorted(np.uint64(stop - 1), "right"))
        return self._rows(first_row, end_row, int(self.sizes[:first_row].sum(dtype=np.int64)))

    def _rows(self, first_row: int, end_row: int, first: int) -> "Table":
        """Return a view of some rows, whose entries start at `first`."""
        sizes = self.sizes[first_row:end_row]
        end = first + int(sizes.sum(dtype=np.int64))
        arrays = {name: array[first:end] for name, array in self.arrays.items()}
        return Table(self.keys[first_row:end_row], sizes, self.labels[first:end], arrays)

    @staticmethod
    def join(blocks: Sequence["Table"]) -> "Table":
        """Concatenate the blocks that `split` made."""
        return Table(
            _joined([block.keys for block in blocks]),
            _joined([block.sizes for block in blocks]),
            _joined([block.labels for block in blocks]),
            {name: _joined([block[name] for block in blocks]) for name in blocks[0].arrays},
        )


def _joined(arrays: list[NDArray[Any]]) -> NDArray[Any]:
    return np.concatenate(arrays, out=new_array(sum(map(len, arrays)), arrays[0].dtype))


def align(tables: Sequence[Table]) -> tuple[Table, list[NDArray[np.intp]]]:
    """Return a table of all the entries, without arrays, and for each given table where its entries are in it."""
    keys, sizes, labels, places = union(tables)
    return Table(keys, sizes, labels, {}), places
