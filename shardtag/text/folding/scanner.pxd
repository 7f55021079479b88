cimport cython
from libc.stdint cimport uint8_t, uint32_t

from shardtag.text.cells cimport Span


@cython.final
cdef class Scanner:
    cdef const uint8_t[::1] table

    cpdef int flags(self, str text)
    cdef int flags_in(self, const uint32_t* text, Span span) noexcept nogil
