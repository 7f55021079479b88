cimport cython
from libc.stdint cimport int16_t, int32_t, int64_t, uint32_t, uint64_t

from shardtag.text.buffer cimport Buffer
from shardtag.text.cells cimport Span
from shardtag.features.lists.classes cimport ClassTable
from shardtag.features.lists.gazetteer cimport Sentence
from shardtag.features.keys cimport combine
from shardtag.features.weights.frozen cimport Frozen

cdef enum:
    NEAR = 3  # the furthest offset whose rules are summed

cdef struct Slot:
    uint64_t key
    int16_t* entry  # NULL if the slot is free


@cython.final
cdef class WordTable:
    cdef readonly int column
    cdef Frozen weights
    cdef ClassTable classes
    cdef const int32_t[:, ::1] views  # each is a View, its size, and its row among a sentence's atoms
    cdef const int32_t[::1] macros, macro_starts  # the views that each rule reads
    cdef const int32_t[::1] rule_starts  # of each offset, from the highest down
    cdef const uint64_t[::1] seeds
    cdef int highest, offsets, stride
    cdef Py_ssize_t entry_size, used, capacity, most
    cdef Buffer slot_memory, entry_memory, edge_memory, key_memory, row_memory, score_memory

    cdef int read(self, Sentence words, uint64_t* atoms, int64_t row_size, int16_t* sums) except -1 nogil
    cdef int find(self, Sentence words, int16_t** entries) except -1 nogil
    cdef int clear(self) except -1 nogil
    cdef uint64_t* atoms_in(self, int16_t* entry) noexcept nogil
    cdef void hash_views(self, const uint32_t* text, Span word, uint64_t* atoms) noexcept nogil
    cdef int sum_rules(self, int16_t** entries, Py_ssize_t count) except -1 nogil


cdef inline uint64_t edge_atom(Py_ssize_t distance) noexcept nogil:
    """Return what every view reads so many tokens after a sentence, or if that is negative, before it."""
    return combine(1, -distance) if distance < 0 else combine(2, distance << 8)
