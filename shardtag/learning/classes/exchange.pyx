"""The exchange algorithm with a predictive class model (Uszkoreit and Brants 2008).

Each word in turn moves to the class under which its contexts are likeliest. With F(x) = x log x, that raises

    the sum of F(N(context, class)) over both, less the sum of F(N(class)) over the classes.
"""

from libc.math cimport log
from libc.stdint cimport int32_t, int64_t

import numpy as np

cdef enum:
    LIGHT = 32  # a word with 1 / LIGHT of a class's weight hardly changes the class's logarithm


cdef inline double x_log_x(double x) noexcept nogil:
    return x * log(x) if x else 0


cdef class Exchange:
    """Word w has the contexts and the weights from `starts[w]` up to `starts[w + 1]`. The commonest come first."""

    cdef const int64_t[::1] starts
    cdef const int32_t[::1] contexts, weights
    cdef int32_t[::1] owners  # each word's class, or -1
    cdef int32_t[:, ::1] joint  # N(context, class)
    cdef float[:, ::1] gains  # F(N + 1) - F(N) of that, since most weights are 1
    cdef const double[::1] table  # of F
    cdef double[::1] totals, logs  # N(class), and its logarithm
    cdef float[::1] scores
    cdef int size

    def __cinit__(self, starts, contexts, weights, int size):
        if size < 1 or starts[0] or starts[len(starts) - 1] != len(contexts) or np.diff(starts).min(initial=0) < 0:
            raise ValueError("the words do not fit their contexts")
        if weights.min(initial=1) < 1:
            raise ValueError("a weight is not positive")
        sums = np.bincount(contexts, weights, 1)
        self.starts, self.contexts, self.weights, self.size = starts, contexts, weights, size
        self.table = np.array([x_log_x(x) for x in range(int(sums.max()) + 2)])
        self.owners = np.full(len(starts) - 1, -1, np.int32)
        self.joint, self.gains = np.zeros((len(sums), size), np.int32), np.zeros((len(sums), size), np.float32)
        self.totals, self.logs, self.scores = np.zeros(size), np.zeros(size), np.zeros(size, np.float32)

    @property
    def classes(self):
        return self.owners.base.copy()

    def move(self, Py_ssize_t first, Py_ssize_t end):
        """Move some words, and count those that changed class. The commonest start with a class each."""
        cdef Py_ssize_t word, moved = 0
        cdef int before
        with nogil:
            for word in range(max(first, 0), min(end, self.owners.shape[0])):
                before = self.owners[word]
                if before >= 0:
                    self.add(word, -1)
                self.owners[word] = word if before < 0 and word < self.size else self.best_class(word)
                self.add(word, 1)
                moved += self.owners[word] != before
        return moved

    cdef void add(self, Py_ssize_t word, int sign) noexcept nogil:
        cdef int owner = self.owners[word], count
        cdef int64_t i
        for i in range(self.starts[word], self.starts[word + 1]):
            count = self.joint[self.contexts[i], owner] + sign * self.weights[i]
            self.joint[self.contexts[i], owner] = count
            self.gains[self.contexts[i], owner] = self.table[count + 1] - self.table[count]
            self.totals[owner] += sign * self.weights[i]
        self.logs[owner] = log(max(self.totals[owner], 1))

    cdef int best_class(self, Py_ssize_t word) noexcept nogil:
        cdef float* scores = &self.scores[0]
        cdef const double* table = &self.table[0]
        cdef const float* gains
        cdef const int32_t* joint
        cdef int64_t i
        cdef int each, weight, best = 0, size = self.size
        cdef double total, own = 0
        for i in range(self.starts[word], self.starts[word + 1]):
            own += self.weights[i]
        for each in range(size):
            total = self.totals[each]
            if total > LIGHT * own:
                scores[each] = -own * (self.logs[each] + 1 + own / (2 * total))
            else:
                scores[each] = total * self.logs[each] - x_log_x(total + own)
        for i in range(self.starts[word], self.starts[word + 1]):
            weight, gains, joint = self.weights[i], &self.gains[self.contexts[i], 0], &self.joint[self.contexts[i], 0]
            if weight == 1:
                for each in range(size):
                    scores[each] += gains[each]
            else:
                for each in range(size):
                    scores[each] += <float>(table[joint[each] + weight] - table[joint[each]])
        for each in range(size):
            if scores[each] > scores[best]:
                best = each
        return best
