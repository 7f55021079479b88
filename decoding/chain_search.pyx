"""Learning label sequences: gold against a rival, at Hamming cost."""

from libc.stdint cimport int32_t, uint16_t

from shardtag.corpus.buffer cimport Buffer
from shardtag.decoding.chain cimport Chain
from shardtag.decoding.search cimport COST_AUGMENTED, RUNNER_UP, Outcome, Rival, Search
from shardtag.features.source cimport Features, FeatureSource
from shardtag.features.store cimport ONE
from shardtag.features.tally cimport Tally

import numpy as np


cdef class ChainSearch(Search):
    cdef Chain chain
    cdef FeatureSource source
    cdef const uint16_t[::1] all_gold
    cdef const uint16_t* gold
    cdef uint16_t* path
    cdef Buffer path_memory

    def __cinit__(self, Chain chain not None, FeatureSource source not None, const uint16_t[::1] gold):
        if gold.shape[0] != source.tokens:
            raise ValueError("every token needs one gold label")
        if gold.shape[0] and np.max(gold) >= chain.labels:
            raise ValueError("a gold label is out of range")
        self.chain, self.source, self.all_gold = chain, source, gold
        self.examples = source.sentences
        self.path_memory = Buffer()

    cdef int contrast(self, Py_ssize_t example, Rival rival, Tally difference, Outcome* outcome) except -1 nogil:
        self.chain.load(self.source, example, NULL)
        cdef Py_ssize_t token, length = self.chain.features.length
        cdef int32_t* scores = self.chain.scores
        self.gold = &self.all_gold[self.chain.features.first_token]
        self.path = <uint16_t*>self.path_memory.reserve(length * sizeof(uint16_t))
        self.check_gold()
        if rival == COST_AUGMENTED:
            # The same ranking as adding one to every wrong label.
            for token in range(length):
                scores[token * self.chain.weights.width + self.gold[token]] -= ONE
        self.chain.best(self.path)
        outcome.cost = self.cost()
        outcome.wrong = outcome.cost > 0
        if rival == RUNNER_UP and not outcome.wrong:
            self.chain.second_best(self.path)
            outcome.cost = self.cost()
        if outcome.cost:
            self.subtract(difference)
        return 0

    cdef int count_gold(self, Py_ssize_t example, Tally counts) except -1 nogil:
        cdef Features features
        cdef Py_ssize_t i
        self.source.load(example, &features)
        for i in range(features.starts[features.length]):
            counts.add(features.keys[i], 0, 1, 0)
        if self.chain.transition_keys.shape[0]:
            for i in range(features.first_token, features.first_token + features.length - 1):
                counts.add(self.chain.transition_keys[self.all_gold[i]], 0, 1, 0)
        return 0

    cdef int check_gold(self) except -1 nogil:
        cdef Py_ssize_t token, length = self.chain.features.length
        cdef int previous = -1
        for token in range(length):
            if not self.chain.follows(previous, self.gold[token]):
                raise ValueError("the gold labels are not well formed")
            previous = self.gold[token]
        if not length:
            raise ValueError("an example is empty")
        return 0

    cdef int cost(self) noexcept nogil:
        cdef Py_ssize_t token
        cdef int cost = 0
        for token in range(self.chain.features.length):
            cost += self.path[token] != self.gold[token]
        return cost

    cdef inline bint transition_differs(self, Py_ssize_t token) noexcept nogil:
        if not token or not self.chain.transition_keys.shape[0]:
            return False
        return self.path[token] != self.gold[token] or self.path[token - 1] != self.gold[token - 1]

    cdef int subtract(self, Tally difference) except -1 nogil:
        cdef Features* features = &self.chain.features
        cdef Py_ssize_t token, i
        for token in range(features.length):
            if self.path[token] != self.gold[token]:
                for i in range(features.starts[token], features.starts[token + 1]):
                    difference.add(features.keys[i], self.gold[token], 0, 1)
                    difference.add(features.keys[i], self.path[token], 0, -1)
            if self.transition_differs(token):
                difference.add(self.chain.transition_keys[self.gold[token - 1]], self.gold[token], 0, 1)
                difference.add(self.chain.transition_keys[self.path[token - 1]], self.path[token], 0, -1)
        return 0

    cdef void refresh(self) noexcept nogil:
        cdef Py_ssize_t token
        for token in range(self.chain.features.length):
            if self.transition_differs(token):
                self.chain.refresh(self.gold[token - 1], self.gold[token])
                self.chain.refresh(self.path[token - 1], self.path[token])
