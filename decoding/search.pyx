"""All that the learner knows of a task."""


cdef class Search:
    """A batch of examples with their gold outputs, and a way to search for rivals under a Store."""

    cdef int contrast(self, Py_ssize_t example, Rival rival, Tally difference, Outcome* outcome) except -1 nogil:
        """Find the rival, and add gold's features less the rival's to the values of `difference`."""
        raise NotImplementedError()

    cdef void refresh(self) noexcept nogil:
        """Hear that the weights of the last difference have changed."""
