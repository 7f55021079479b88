"""Remembers the sum of some rules that read only views with few values, such as the shapes of three neighbours.

A token's pattern is all that those rules read. Its sum is in the weights' steps. A new one takes an old one's slot.
"""

cimport cython
from libc.string cimport memset

from shardtag.features.keys cimport combine, key_of
from shardtag.features.weights.base cimport Row

import numpy as np

cdef extern from * nogil:
    """
    #define KERNELS "shardtag/features/templates/word_kernels.h"
    #include "shardtag/features/lanes.h"
    #define add_entries(...) DISPATCH(add_entries, __VA_ARGS__)
    """
    void add_entries(int16_t** entries, size_t count, int size, int stride, int16_t* sums)

cdef enum:
    SLOT_BITS = 13
    RUN = 64  # tokens whose patterns are hashed together

cdef uint64_t START = key_of("")


@cython.final
cdef class PatternTable:
    """One thread at a time may use it."""

    def __cinit__(self, list rules, Frozen weights not None):
        """`rules` has pairs of a seed and some reads."""
        reads = sorted({read for _, own in rules for read in own})
        self.weights, self.reads = weights, np.array(reads, np.int32)
        self.seeds = np.array([seed for seed, _ in rules], np.uint64)
        self.macros = np.array([reads.index(read) for _, own in rules for read in own], np.int32)
        self.macro_starts = np.cumsum([0, *[len(own) for _, own in rules]], dtype=np.int32)
        self.patterns = np.zeros(1 << SLOT_BITS, np.uint64)
        self.sums = np.zeros((1 << SLOT_BITS, weights.rows.stride), np.int16)
        self.key_memory, self.row_memory, self.score_memory = Buffer(), Buffer(), Buffer()
        self.key_memory.reserve(len(rules) * sizeof(uint64_t))
        self.row_memory.reserve(len(rules) * sizeof(Row))
        self.score_memory.reserve(weights.rows.stride * sizeof(int32_t))

    cdef void add(self, const uint64_t* atoms, int64_t row_size, Py_ssize_t length, int16_t* sums) noexcept nogil:
        """Add to the sums of a sentence's tokens, given its rows of atoms."""
        cdef uint64_t keys[RUN]
        cdef int16_t* entries[RUN]
        cdef Py_ssize_t i, t, slot, added, count, first = 0
        cdef int stride = self.sums.shape[1]
        cdef const uint64_t* row
        while first < length:
            count, added = min(length - first, <Py_ssize_t>RUN), 0
            for t in range(count):
                keys[t] = START
            for i in range(self.reads.shape[0]):
                row = atoms + self.reads[i, 0] * row_size + self.reads[i, 1] + first
                for t in range(count):
                    keys[t] = combine(keys[t], row[t])
            for t in range(count):
                slot = keys[t] >> (64 - SLOT_BITS)
                entries[t] = &self.sums[slot, 0]
                if self.patterns[slot] != keys[t]:
                    # An earlier token may need what the slot has now.
                    add_entries(entries + added, t - added, stride, stride, sums + (first + added) * stride)
                    added, self.patterns[slot] = t, keys[t]
                    self.sum_rules(atoms + first + t, row_size, entries[t])
            add_entries(entries + added, count - added, stride, stride, sums + (first + added) * stride)
            first += count

    cdef void sum_rules(self, const uint64_t* atoms, int64_t row_size, int16_t* out) noexcept nogil:
        """Sum the rules for the token that `atoms` points at."""
        cdef Py_ssize_t rule, macro, read, label, rules = self.seeds.shape[0], stride = self.sums.shape[1]
        cdef uint64_t* keys = <uint64_t*>self.key_memory.data
        cdef Row* rows = <Row*>self.row_memory.data
        cdef int32_t* scores = <int32_t*>memset(self.score_memory.data, 0, stride * sizeof(int32_t))
        for rule in range(rules):
            keys[rule] = START
            for macro in range(self.macro_starts[rule], self.macro_starts[rule + 1]):
                read = self.macros[macro]
                keys[rule] = combine(keys[rule], atoms[self.reads[read, 0] * row_size + self.reads[read, 1]])
            keys[rule] += self.seeds[rule]
        self.weights.find(keys, rules, rows)
        self.weights.sum(rows, rules, scores, scores)
        for label in range(stride):
            out[label] = scores[label] >> self.weights.rows.shift
