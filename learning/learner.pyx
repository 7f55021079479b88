"""One online pass: the Passive-Aggressive and perceptron updates, for any Search.

With dPhi = Phi(gold) - Phi(rival) and loss = cost - w . dPhi, a rival with a positive loss gives

    w += tau * dPhi,    tau = min(C, loss / |dPhi|^2) for PA (Eq. 6 and 7), and 1 for the perceptron.

The perceptron also steps after any search that went wrong, even if gold outscores the rival.
"""

from libc.math cimport llrint
from libc.stdint cimport int32_t, int64_t

from shardtag.decoding.search cimport COST_AUGMENTED, Outcome, Rival, Search
from shardtag.features.store cimport MAX_WEIGHT, ONE, Store
from shardtag.features.tally cimport Entry, Tally

import numpy as np


cdef class Learner:
    cdef Store weights, vocabulary
    cdef Rival rival
    cdef bint perceptron
    cdef double aggressiveness
    cdef Tally difference
    cdef Tally changes  # for each weight, the sum of its changes, and of each times the examples before it
    cdef readonly int64_t examples, errors, updates, non_violations
    cdef readonly double loss

    def __cinit__(
        self, Store weights not None, Rival rival, bint perceptron, double aggressiveness, Store vocabulary=None
    ):
        """Only the keys in `vocabulary` get weights, if it is given."""
        self.vocabulary = vocabulary
        self.weights, self.rival = weights, rival
        self.perceptron, self.aggressiveness = perceptron, aggressiveness
        self.difference, self.changes = Tally(), Tally()

    def learn(self, Search search not None):
        """Go through the examples of a search that reads this learner's weights."""
        cdef Py_ssize_t example
        cdef Outcome outcome
        if self.weights is None:
            raise ValueError("the pass has ended")
        with nogil:
            for example in range(search.examples):
                search.contrast(example, self.rival, self.difference, &outcome)
                self.errors += outcome.wrong
                if outcome.cost:
                    if self.update(outcome):
                        search.refresh()
                    self.difference.clear()
                self.examples += 1

    cdef int update(self, Outcome outcome) except -1 nogil:
        """Return whether a step was taken. That uses up `difference`."""
        cdef Entry* entries = self.difference.entries
        cdef Py_ssize_t i
        cdef double margin = 0, norm = 0
        for i in range(self.difference.size):
            if self.vocabulary is not None and not self.vocabulary.get(entries[i].key, 0):
                entries[i].value = 0
            margin += entries[i].value * self.weights.get(entries[i].key, entries[i].label)
            norm += entries[i].value * entries[i].value
        margin /= ONE
        cdef double loss = max(outcome.cost - margin, 0)
        if not loss and not (self.perceptron and outcome.wrong):
            return False
        self.loss += loss
        if norm == 0:
            return False
        cdef double step = ONE * (1.0 if self.perceptron else min(self.aggressiveness, loss / norm))
        cdef double wanted
        cdef int32_t change
        cdef Py_ssize_t made = 0
        for i in range(self.difference.size):
            wanted = min(max(step * entries[i].value, -2.0 * MAX_WEIGHT), 2.0 * MAX_WEIGHT)
            if llrint(wanted):
                change = self.weights.add(entries[i].key, entries[i].label, llrint(wanted))
                entries[made] = Entry(entries[i].key, entries[i].label, change, <double>change * self.examples)
                made += 1
        self.changes.add_all(entries, made)
        self.updates += 1
        self.non_violations += margin > (outcome.cost if self.rival == COST_AUGMENTED else 0)
        return True

    def undo(self):
        """Put the weights back as they were, which for a small shard beats loading them again."""
        cdef Entry* entries = self.changes.entries
        cdef Py_ssize_t i
        if self.weights is None:
            raise ValueError("the pass has ended")
        with nogil:
            for i in range(self.changes.size):
                if i + 16 < self.changes.size:
                    self.weights.expect(entries[i + 16].key)
                self.weights.add(entries[i].key, entries[i].label, -entries[i].count)

    def take_changes(self, bint average):
        """End the pass. The Table holds each weight's "change", and with `average` its "mean_change":
        the mean, over the examples, of how far it had moved after each.
        """
        self.weights = self.vocabulary = None  # sorting the changes needs the room
        table = self.changes.take()
        change = table["count"]
        if not average:
            return table.holding(change=change).where(change != 0)
        lag = table["value"]
        lag /= max(self.examples, 1)
        return table.holding(change=change, mean_change=change - np.rint(lag, out=lag).astype(np.int32))
