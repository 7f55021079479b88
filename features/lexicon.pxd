cimport cython
from libc.stdint cimport int32_t, uint32_t, uint64_t

from shardtag.corpus.buffer cimport Buffer
from shardtag.corpus.cells cimport Span
from shardtag.features.store cimport Store

# A word of the lexicon in a sentence.
cdef struct Match:
    uint32_t start
    uint32_t length
    int32_t kind


@cython.final
cdef class Lexicon:
    cdef Store entries
    cdef int longest
    cdef bint held_out
    cdef const uint64_t[::1] kind_atoms

    cdef Py_ssize_t match(
        self, const uint64_t* atoms, const Span* spans, Py_ssize_t length, Buffer scratch, Buffer found
    ) except -1 nogil
    cdef int describe(
        self, const uint64_t* atoms, const Span* spans, Py_ssize_t length, Buffer scratch, Buffer found, uint64_t** rows
    ) except -1 nogil
