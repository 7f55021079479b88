cimport cython
from libc.stdint cimport int16_t, int32_t, int64_t, uint64_t

from shardtag.text.buffer cimport Buffer
from shardtag.features.weights.frozen cimport Frozen


@cython.final
cdef class PatternTable:
    cdef Frozen weights
    cdef const int32_t[:, ::1] reads  # each is a row of atoms and an offset
    cdef const int32_t[::1] macros, macro_starts  # the reads of each rule
    cdef const uint64_t[::1] seeds
    cdef uint64_t[::1] patterns  # the key of each slot
    cdef int16_t[:, ::1] sums  # of each slot
    cdef Buffer key_memory, row_memory, score_memory

    cdef void add(self, const uint64_t* atoms, int64_t row_size, Py_ssize_t length, int16_t* sums) noexcept nogil
    cdef void sum_rules(self, const uint64_t* atoms, int64_t row_size, int16_t* out) noexcept nogil
