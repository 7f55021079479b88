"""Weights is the interface through which a search reads weights. A Store can learn, and Frozen weights are faster."""

from shardtag.features.weights.base cimport ONE

import numpy as np


cdef class Weights:
    """A map from feature keys to rows of fixed-point weights, one for each label. This class has none."""

    def row(self, uint64_t key):
        """Return a key's weight for each label, as floats."""
        cdef int32_t[::1] out = np.zeros(self.width, np.int32)
        cdef Row row
        self.find(&key, 1, &row)
        self.sum(&row, 1, &out[0], &out[0])
        return out.base[: self.labels] / ONE

    cdef void prefetch_keys(self, const uint64_t* keys, Py_ssize_t count) noexcept nogil:
        """Start to fetch what `find` will soon need for these keys."""

    cdef void find(self, const uint64_t* keys, Py_ssize_t count, Row* rows) noexcept nogil:
        """Look up many keys at once, which lets their cache misses overlap. A missing key's row is all zero bits."""

    cdef void prefetch_rows(self, const Row* rows, Py_ssize_t count) noexcept nogil:
        """Start to fetch rows that will soon be summed."""

    cdef void sum(self, const Row* rows, Py_ssize_t count, const int32_t* start, int32_t* out) noexcept nogil:
        """Set `out` to `start` plus the sum of the rows. Both arrays are `width` long, and may be the same."""

    cdef void sum_first(self, const Row* rows, Py_ssize_t count, int32_t* out) noexcept nogil:
        """Add to `out` the sum of rows that have weights for the FIRST labels alone."""

    cdef void add_times(self, Row row, double factor, int32_t* out) noexcept nogil:
        """Add `factor` times the row to `out`, for a feature whose value is not 1."""

    cdef int32_t get(self, uint64_t key, uint32_t label) noexcept nogil:
        return 0
