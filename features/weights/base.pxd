cimport cython
from libc.stdint cimport int32_t, int64_t, uint16_t, uint32_t, uint64_t

cdef enum:
    ONE = 1 << 16  # weights are fixed-point numbers, so that sums are exact in any order
    MAX_WEIGHT = 1 << 26

cdef extern from *:
    """
    #define KERNELS "shardtag/features/weights/row_kernels.h"
    #include "shardtag/features/lanes.h"
    """
    enum: DENSE, GROUP, FEW
    const uint32_t IN_OVERLAY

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

    ctypedef struct Layer:
        Slot* slots
        size_t homes, size
        Weight* arena  # the weights of all rows

    size_t home(uint64_t key, size_t homes) nogil


@cython.final
cdef class Base:
    cdef readonly int labels
    cdef readonly int width  # labels, rounded up to whole vectors
    cdef int most_sparse  # a row with more weights than this is dense
    cdef Layer layer
    cdef object slot_words, arena_words  # the arrays that `layer` points into

    cdef int set_labels(self, int labels) except -1
    cdef int point_at(self, const uint64_t[::1] slots, const uint64_t[::1] arena, size_t homes) except -1
    cdef bint is_sound(self, size_t arena_size) noexcept nogil


cdef inline int32_t saturated(int64_t value) noexcept nogil:
    return <int32_t>min(max(value, -<int64_t>MAX_WEIGHT), <int64_t>MAX_WEIGHT)


cdef inline int32_t within_limit(double value) noexcept nogil:
    return <int32_t>min(max(value, -<double>MAX_WEIGHT), <double>MAX_WEIGHT)


cdef inline int padded(int count) noexcept nogil:
    return (count + 7) & ~7


cdef inline size_t dense_start(size_t offset) noexcept nogil:
    """Return the next place in an arena from which whole vectors can be loaded."""
    return (offset + 3) & ~<size_t>3
