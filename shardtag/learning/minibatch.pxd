cimport cython
from libc.stdint cimport int64_t, uint64_t

from shardtag.text.buffer cimport Buffer
from shardtag.decoding.search cimport Outcome, Rival, Search, Trigram
from shardtag.features.tally cimport Entry, Tally

# What the search of one example found.
cdef struct Finding:
    Outcome outcome
    Entry* difference  # dPhi, without the features that cancel
    Py_ssize_t size
    Trigram* trigrams  # that a step on it would leave stale
    Py_ssize_t trigram_count


@cython.final
cdef class Worker:
    cdef Search search
    cdef Tally difference
    cdef Py_ssize_t refreshed  # how many of the stale trigrams it has reread


@cython.final
cdef class Minibatches:
    cdef Rival rival
    cdef Py_ssize_t batch
    cdef list workers, memories
    cdef Finding* findings  # of the current minibatch, in its order
    cdef void** finding_memory  # a Buffer for each
    cdef Trigram* stale
    cdef Py_ssize_t stale_count
    cdef const uint64_t[::1] order
    cdef const int64_t[::1] schedule  # places in the order: each minibatch's, longest example first
    cdef Py_ssize_t offered, claimed, searched, is_over  # shared between threads; the first three count examples
    cdef double assisting_seconds
    cdef Buffer memory, stale_memory

    cdef Py_ssize_t offer(self) noexcept nogil
    cdef int collect(self, Worker worker) except -1 nogil
    cdef int mark_stale(self, const Finding* finding) except -1 nogil
    cdef void refresh(self, Worker worker) noexcept nogil
    cdef bint search_next(self, Worker worker) except -1 nogil
    cdef int search(self, Worker worker, Py_ssize_t place) except -1 nogil
