"""A Search is all that the learner knows of a task: examples with gold outputs, and a way to find their rivals."""


cdef class Search:
    def sizes(self):
        """Return the number of tokens in each example."""
        raise NotImplementedError()

    cdef int find_rival(self, Py_ssize_t example, Rival rival, Tally difference, Outcome* outcome) except -1 nogil:
        """Find the rival, and add gold's features less the rival's to the values of `difference`."""
        raise NotImplementedError()

    def count_features(self, Tally counts not None):
        """Count the keys of the gold outputs' features, under label 0."""
        cdef Py_ssize_t example
        with nogil:
            for example in range(self.examples):
                self.count_gold(example, counts)

    def count_agreements(self, Tally counts not None):
        """Count each feature of the gold outputs, less the times that it is part of a mistake of the search."""
        cdef Py_ssize_t example, i
        cdef Tally difference = Tally()
        cdef Outcome outcome
        with nogil:
            for example in range(self.examples):
                self.count_gold(example, counts)
                self.find_rival(example, BEST, difference, &outcome)
                for i in range(difference.size):
                    if difference.entries[i].count > 0:
                        counts.add(difference.entries[i].key, 0, -difference.entries[i].count, 0)
                difference.clear()

    cdef int count_gold(self, Py_ssize_t example, Tally counts) except -1 nogil:
        raise NotImplementedError()

    cdef const Trigram* differing_trigrams(self, Py_ssize_t* count) except? NULL nogil:
        """Return what a step on the last difference would leave stale, in this search or in another like it."""
        count[0] = 0
        return NULL

    cdef void refresh(self, const Trigram* trigrams, Py_ssize_t count) noexcept nogil:
        """Reread any cached weights of these trigrams, which the learner has changed."""
