cimport cython
from libc.stdint cimport int16_t, int32_t, uint32_t, uint64_t

from shardtag.text.buffer cimport Buffer
from shardtag.text.cells cimport Cells
from shardtag.features.lists.classes cimport ClassTable
from shardtag.features.lists.gazetteer cimport Gazetteer, Sentence
from shardtag.features.bloom_filter cimport BloomFilter
from shardtag.features.templates.lexicon cimport Lexicon
from shardtag.features.weights.frozen cimport Frozen

# A macro, with the row of atoms that it reads. One of context has none, as few tokens need its atom.
cdef struct Read:
    int32_t row, offset, view, column, size

# Some tokens of a sentence, and the keys that are yet to be added to their sums.
cdef struct Run:
    Py_ssize_t first, end
    uint64_t* keys
    uint32_t* tokens  # of the keys
    Py_ssize_t count


@cython.final
cdef class WordScorer:
    cdef readonly Frozen weights
    cdef Lexicon lexicon
    cdef Gazetteer hints
    cdef ClassTable classes
    cdef list word_tables, pattern_tables
    cdef BloomFilter filter
    cdef const int32_t[:, ::1] views  # that read more than a word: each is a View, a column, a size and a row
    cdef const int32_t[:, ::1] reads  # of the rules that no table sums
    cdef const int32_t[::1] read_starts
    cdef const int32_t[:, ::1] contexts  # the column and the offset that each of the last rules needs
    cdef const uint64_t[::1] seeds
    cdef int columns, rows, reach, stride, room, summed
    cdef Buffer atom_memory, sum_memory, key_memory, token_memory, walk_memory, match_memory

    # Of the current sentence:
    cdef Sentence words
    cdef Py_ssize_t column_size, column_count, row_size
    cdef uint64_t* atoms
    cdef int16_t* sums

    cdef int check(self, Cells cells) except -1
    cdef int add_scores(self, Cells cells, Py_ssize_t sentence, int32_t* scores) except -1 nogil
    cdef Sentence column(self, int number) noexcept nogil
    cdef int read_words(self) except -1 nogil
    cdef int read_sentence(self) except -1 nogil
    cdef void add_run(self, Run* run, int32_t* scores) noexcept nogil
    cdef void hash_rule(self, Py_ssize_t rule, Run* run) noexcept nogil
    cdef Py_ssize_t find_context(self, const Run* run, uint32_t* tokens) noexcept nogil
    cdef void hash_context(self, Py_ssize_t rule, const uint32_t* tokens, Py_ssize_t count, Run* run) noexcept nogil
    cdef void flush(self, Run* run, int32_t* scores) noexcept nogil
