from libc.stdint cimport int64_t

cpdef enum Update:
    STANDARD
    EARLY
    MAX_VIOLATION
    LATEST
    HYBRID

# How a search stood after one step.
cdef struct Moment:
    int64_t lead  # the best item's score less the gold prefix's
    bint differs  # the best item is not the gold prefix
    bint gold_in_beam

cdef bint has_seen_enough(Update rule, Moment moment) noexcept nogil
cdef Py_ssize_t pick(Update rule, const Moment* moments, Py_ssize_t count) noexcept nogil
