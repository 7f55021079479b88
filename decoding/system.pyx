"""A System is a transition system over a batch of examples, each solved by a fixed number of moves."""


cdef class System:
    def sizes(self):
        """Return the number of tokens in each example."""
        raise NotImplementedError()

    cdef int load(self, Py_ssize_t example) except -1 nogil:
        """Make an example the current one, and set `first_step` and `steps`."""
        raise NotImplementedError()

    cdef void apply(self, Item* item) noexcept nogil:
        """Work out an item's state and signature from its parent, detour and move. The first has no parent."""

    cdef int score(self, const Item** items, int count, int32_t* scores) except -1 nogil:
        """Write a row for each item: the score of each next move, or ILLEGAL. One at least is legal."""
        raise NotImplementedError()

    cdef void prune_moves(self, int32_t* scores) noexcept nogil:
        """Mark as ILLEGAL the moves that would only crowd the beam."""

    cdef void cost(self, const Item* item, const uint16_t* gold, int32_t* costs) noexcept nogil:
        """Give each next move its cost: by default 1, unless it is the gold move of its step."""
        cdef int move
        for move in range(self.moves):
            costs[move] = 1
        costs[gold[item.step]] = 0

    cdef int tally(self, const Item* item, int move, Tally tally, int sign) except -1 nogil:
        """Add the features of a next move."""
        raise NotImplementedError()

    cdef bint allows(self, const Item* item, int move) noexcept nogil:
        return False

    cdef bint keeps_twin(self, const Item* item) noexcept nogil:
        """Return whether a later move may need this item, though a better one has its signature.

        It may be true for one move after any item, at most.
        """
        return False

    cdef const Item* first_detour(self, const Item* item, int move) noexcept nogil:
        """Return the best twin through which this move leads somewhere else."""
        return NULL
