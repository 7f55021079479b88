from libc.stdint cimport int32_t, uint32_t, uint64_t

from shardtag.features.weights.base cimport Row

cdef enum:
    FIRST = 4  # labels that `sum_first` adds


cdef class Weights:
    cdef readonly int labels
    cdef readonly int width  # labels, rounded up to whole vectors

    cdef void prefetch_keys(self, const uint64_t* keys, Py_ssize_t count) noexcept nogil
    cdef void find(self, const uint64_t* keys, Py_ssize_t count, Row* rows) noexcept nogil
    cdef void prefetch_rows(self, const Row* rows, Py_ssize_t count) noexcept nogil
    cdef void sum(self, const Row* rows, Py_ssize_t count, const int32_t* start, int32_t* out) noexcept nogil
    cdef void sum_first(self, const Row* rows, Py_ssize_t count, int32_t* out) noexcept nogil
    cdef void add_times(self, Row row, double factor, int32_t* out) noexcept nogil
    cdef int32_t get(self, uint64_t key, uint32_t label) noexcept nogil
