cimport cython
from libc.stdint cimport int32_t, uint64_t

from shardtag.text.buffer cimport Buffer
from shardtag.features.lists.gazetteer cimport Gazetteer, Sentence
from shardtag.features.index cimport Index

cdef enum:
    ROOT = 7  # the key of the empty word


@cython.final
cdef class Lexicon:
    cdef readonly object words  # their sorted keys
    cdef Index trie
    cdef const int32_t[:, ::1] by_fold
    cdef int longest
    cdef bint held_out
    cdef const uint64_t[::1] kind_atoms
    cdef Gazetteer hints
    cdef const int32_t[::1] hint_kinds
    cdef int usual_kind

    cdef int entry_of(self, uint64_t key, int fold) noexcept nogil
    cdef Py_ssize_t match(
        self, const uint64_t* atoms, Sentence sentence, int fold, Buffer scratch, Buffer found
    ) except -1 nogil
    cdef Py_ssize_t walk(
        self, const uint64_t* atoms, Sentence sentence, int fold, Buffer scratch, Buffer found, Py_ssize_t count
    ) except -1 nogil
    cdef int describe(
        self, const uint64_t* atoms, Sentence sentence, int fold, Buffer scratch, Buffer found, uint64_t** rows
    ) except -1 nogil
