from shardtag.features.tally cimport Tally

# Which output the gold one is set against.
cpdef enum Rival:
    BEST
    RUNNER_UP  # the best other than the gold one
    COST_AUGMENTED  # the best by score plus cost

cdef struct Outcome:
    bint wrong  # the search did not end in the gold output
    int cost  # of the rival; 0 if there is none

# Three labels in a row, whose weights a search may have cached. A missing one is -1.
cdef struct Trigram:
    int earlier, previous, label


cdef class Search:
    cdef readonly Py_ssize_t examples

    cdef int find_rival(self, Py_ssize_t example, Rival rival, Tally difference, Outcome* outcome) except -1 nogil
    cdef int count_gold(self, Py_ssize_t example, Tally counts) except -1 nogil
    cdef const Trigram* differing_trigrams(self, Py_ssize_t* count) except? NULL nogil
    cdef void refresh(self, const Trigram* trigrams, Py_ssize_t count) noexcept nogil
