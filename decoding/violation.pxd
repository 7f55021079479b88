from libc.stdint cimport int64_t

cpdef enum Update:
    STANDARD
    EARLY
    MAX_VIOLATION
    LATEST
    HYBRID

# How gold stood against the best item after one step.
cdef struct Standing:
    int64_t lead  # the best item's score less the gold prefix's
    bint differs  # the best item is not the gold prefix
    bint gold_in_beam

cdef bint stops_early(Update rule, Standing standing) noexcept nogil
cdef Py_ssize_t choose_step(Update rule, const Standing* standings, Py_ssize_t count) noexcept nogil
