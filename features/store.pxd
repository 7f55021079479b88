cimport cython
from libc.stdint cimport int32_t, int64_t, uint16_t, uint32_t, uint64_t

from shardtag.corpus.buffer cimport Buffer

cdef enum:
    ONE = 1 << 16  # weights are fixed-point numbers, so that sums are exact in any order
    MAX_WEIGHT = 1 << 26

cdef extern from *:
    """
    #define KERNELS "shardtag/features/row_kernels.h"
    #include "shardtag/features/lanes.h"
    """
    enum: DENSE, GROUP

    ctypedef struct Weight:
        uint32_t label
        int32_t value

    ctypedef struct Row:
        uint32_t offset  # into the arena
        uint16_t size
        uint16_t capacity  # 0 for a missing row; DENSE for one that is a plain array of values

    ctypedef struct Slot:
        uint64_t key
        Row row


@cython.final
cdef class Store:
    cdef readonly int labels
    cdef readonly int width  # labels, rounded up to whole vectors
    cdef int most_sparse  # a row with more weights than this is dense
    cdef Slot* slots
    cdef size_t slot_count, row_count
    cdef Weight* arena  # the weights of all rows
    cdef size_t arena_used
    cdef Buffer slot_memory, spare_slot_memory, arena_memory

    cdef void prefetch(self, uint64_t key) noexcept nogil
    cdef void find(self, const uint64_t* keys, Py_ssize_t count, Row* rows) noexcept nogil
    cdef void prefetch_rows(self, const Row* rows, Py_ssize_t count) noexcept nogil
    cdef void add_times(self, Row row, double factor, int32_t* out) noexcept nogil
    cdef void sum(self, const Row* rows, Py_ssize_t count, const int32_t* start, int32_t* out) noexcept nogil
    cdef int32_t get(self, uint64_t key, uint32_t label) noexcept nogil
    cdef int32_t add(self, uint64_t key, uint32_t label, int64_t change) except? -1 nogil

    cdef Slot* slot_of(self, uint64_t key) noexcept nogil
    cdef int resize(self, size_t slot_count) except -1 nogil
    cdef int make_room(self, Row* row, int size) except -1 nogil

    cdef inline int32_t* value_of(self, Row row, uint32_t label) noexcept nogil:
        """Where a weight is, until the next `add`, or NULL."""
        cdef Weight* weights = self.arena + row.offset
        cdef int i
        if row.capacity == DENSE:
            return <int32_t*>weights + label
        for i in range(row.size):
            if weights[i].label == label:
                return &weights[i].value
        return NULL

    cdef inline int32_t entry_of(self, Row row, uint32_t label) noexcept nogil:
        """For a store whose rows all have every label: a weight, or 0 for a missing row, without a branch."""
        cdef int32_t* values = <int32_t*>(self.arena + row.offset)
        return values[label if self.labels > self.most_sparse else 2 * label + 1] & -<int32_t>(row.capacity != 0)


cdef inline int32_t saturated(int64_t value) noexcept nogil:
    return <int32_t>min(max(value, -<int64_t>MAX_WEIGHT), <int64_t>MAX_WEIGHT)


cdef inline int padded(int count) noexcept nogil:
    return (count + 7) & ~7
