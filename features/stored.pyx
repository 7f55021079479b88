"""Serves features that come ready-made with the data, and not from a template. None of them reads earlier labels."""

from libc.stdint cimport int64_t, uint32_t, uint64_t

from shardtag.corpus.attributes cimport take_attribute
from shardtag.text.buffer cimport Buffer
from shardtag.text.cells cimport Cells, Span, string_of
from shardtag.features.keys cimport absorb, combine
from shardtag.features.source cimport Features, FeatureSource
from shardtag.features.tally cimport Tally

import numpy as np


cdef class StoredFeatures(FeatureSource):
    """Features held in arrays: sentences of `sizes` tokens, each with `counts` keys. No `values` means all are 1."""

    cdef const uint64_t[::1] keys
    cdef const double[::1] values
    cdef const int64_t[::1] first_keys, first_tokens
    cdef Buffer start_memory

    def __cinit__(self, const uint32_t[::1] sizes, const uint32_t[::1] counts, keys, values):
        self.first_tokens, self.first_keys = starts_of(sizes), starts_of(counts)
        self.sentences, self.tokens = sizes.shape[0], counts.shape[0]
        self.keys, self.values = keys, values
        totals = self.first_tokens[self.sentences], self.first_keys[self.tokens], len(values) or len(keys)
        if totals != (self.tokens, len(keys), len(keys)):
            raise ValueError("the features do not add up")
        self.start_memory = Buffer()

    def sizes(self):
        return np.diff(self.first_tokens).astype(np.uint32)

    cdef int load(self, Py_ssize_t sentence, Features* features) except -1 nogil:
        cdef Py_ssize_t t, first = self.first_tokens[sentence], length = self.first_tokens[sentence + 1] - first
        cdef int64_t* starts = <int64_t*>self.start_memory.reserve((length + 1) * sizeof(int64_t))
        cdef int64_t first_key = self.first_keys[first]
        cdef const double* values = &self.values[first_key] if self.values.shape[0] else NULL
        for t in range(length + 1):
            starts[t] = self.first_keys[first + t] - first_key
        features[0] = Features(length, first, &self.keys[first_key], starts, NULL, 0, values, NULL)
        return 0


def starts_of(sizes):
    return np.concatenate([[0], np.cumsum(sizes, dtype=np.int64)])


cdef inline uint64_t attribute_key(const uint32_t* text, Span name) noexcept nogil:
    cdef uint64_t state = 1
    cdef uint32_t i
    for i in range(name.start, name.end):
        state = absorb(state, text[i])
    return combine(state, 1)


def hash_attributes(Cells cells not None):
    """Return the arguments of StoredFeatures, for a first column of ready-made features."""
    cdef Py_ssize_t token, used = 0
    cdef Span cell
    cdef bint weighted = False
    capacity = int(cells.lengths()[: cells.tokens].sum())  # pages that stay untouched cost nothing
    cdef uint32_t[::1] counts = np.zeros(cells.tokens, np.uint32)
    cdef uint64_t[::1] keys = np.empty(capacity, np.uint64)
    cdef double[::1] values = np.empty(capacity)
    with nogil:
        for token in range(cells.tokens):
            cell = cells.spans[token]
            while cell.start < cell.end:
                keys[used] = attribute_key(cells.text, take_attribute(cells.text, &cell, &values[used]))
                weighted |= values[used] != 1
                counts[token] += 1
                used += 1
    kept_values = values.base[:used if weighted else 0]
    return {"sizes": cells.sizes(), "counts": counts.base, "keys": keys.base[:used], "values": kept_values}


def name_attributes(batches):
    """Return the name of each key, for batches of Cells of ready-made features."""
    cdef Tally seen = Tally()
    cdef Cells cells
    cdef Py_ssize_t token, before
    cdef Span cell, name
    cdef double value
    cdef dict names = {}
    for cells in batches:
        if cells is None:
            raise TypeError("a batch is None")
        for token in range(cells.tokens):
            cell = cells.spans[token]
            while cell.start < cell.end:
                name = take_attribute(cells.text, &cell, &value)
                before = seen.size
                seen.add(attribute_key(cells.text, name), 0, 0, 0)
                if seen.size > before:
                    names[seen.entries[before].key] = string_of(cells.text, name)
    return names
