cimport cython
from libc.stdint cimport uint16_t

from shardtag.text.buffer cimport Buffer
from shardtag.decoding.chains.exact cimport Exact
from shardtag.decoding.search cimport Search
from shardtag.features.source cimport FeatureSource
from shardtag.features.tally cimport Tally


cdef class ChainSearch(Search):
    cdef Exact chain
    cdef FeatureSource source
    cdef const uint16_t[::1] all_gold
    cdef const uint16_t* gold
    cdef uint16_t* path  # the rival's labels
    cdef Buffer path_memory, trigram_memory

    cdef int check_gold(self) except -1 nogil
    cdef int cost(self) noexcept nogil
    cdef int subtract(self, Tally difference) except -1 nogil

    @cython.final
    cdef inline bint context_differs(self, Py_ssize_t token) noexcept nogil
