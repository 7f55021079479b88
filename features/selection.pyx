"""Selects the rows of a Table that a shard needs, in one merge."""

from libc.stdint cimport int32_t, uint16_t, uint64_t

import numpy as np

from shardtag.features.table import Table


def select_rows(table, wanted):
    """Return the "weight" array of the rows whose keys are among the `wanted` ones, which ascend."""
    if len(table):
        wanted = wanted[wanted.searchsorted(table.keys[0]) :]
    cdef const uint64_t[::1] keys = table.keys, wanted_keys = wanted
    cdef const uint16_t[::1] sizes = table.sizes, labels = table.labels
    cdef const int32_t[::1] weights = table["weight"]
    cdef uint64_t[::1] kept_keys = np.empty_like(table.keys)
    cdef uint16_t[::1] kept_sizes = np.empty_like(table.sizes), kept_labels = np.empty_like(table.labels)
    cdef int32_t[::1] kept_weights = np.empty_like(table["weight"])
    cdef Py_ssize_t row, entry, first = 0, place = 0, rows = 0, entries = 0
    with nogil:
        for row in range(keys.shape[0]):
            while place < wanted_keys.shape[0] and wanted_keys[place] < keys[row]:
                place += 1
            if place < wanted_keys.shape[0] and wanted_keys[place] == keys[row]:
                kept_keys[rows], kept_sizes[rows] = keys[row], sizes[row]
                rows += 1
                for entry in range(first, first + sizes[row]):
                    kept_labels[entries], kept_weights[entries] = labels[entry], weights[entry]
                    entries += 1
            first += sizes[row]
    # Copies, so that the rest of each array is freed.
    arrays = {"weight": kept_weights.base[:entries].copy()}
    return Table(kept_keys.base[:rows].copy(), kept_sizes.base[:rows].copy(), kept_labels.base[:entries].copy(), arrays)
