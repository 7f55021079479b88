"""Viterbi is the exact first-order decoder, for transitions that are the same at every token (viterbi_kernels.h)."""

from libc.stdint cimport int32_t, int64_t, uint16_t
from libc.string cimport memcpy, memset

from shardtag.text.buffer cimport Buffer
from shardtag.text.cells cimport Cells
from shardtag.decoding.chains.exact cimport IMPOSSIBLE, Exact
from shardtag.decoding.interrupts cimport poll
from shardtag.features.source cimport FeatureSource
from shardtag.features.templates.word_scorer cimport WordScorer
from shardtag.features.weights.base cimport Row, padded

import numpy as np

cdef extern from *:
    """
    #define KERNELS "shardtag/decoding/chains/viterbi_kernels.h"
    #include "shardtag/features/lanes.h"
    #define forward_step(...) DISPATCH(forward_step, __VA_ARGS__)
    #define best_of(...) DISPATCH(best_of, __VA_ARGS__)
    """
    ctypedef struct Transitions:
        int inner, outer, labels, width, stride
        int32_t* across
        int32_t* backward
        int32_t* within
        int32_t* gains
        char* gains_known
        int32_t* highest
        int32_t* lowest
        int32_t* arrivals
        int32_t* rivals

    void forward_start(const Transitions* transitions) nogil
    int32_t forward_step(const Transitions* transitions, int32_t* row, int32_t shift) nogil
    int best_of(const int32_t* a, const int32_t* b, int count) nogil

# While weights change, the pruning bounds only loosen. So they are worked out afresh after BOUND_LIFETIME
# tokens for each label, which costs at most 1 / BOUND_LIFETIME of an unpruned search.
cdef enum:
    BOUND_LIFETIME = 64
    MOST_FOR_GAINS = 256  # closers: the table of gains takes cubic time, so beyond this a looser bound serves


cdef class Viterbi(Exact):
    cdef Transitions t
    cdef Buffer memory
    cdef Py_ssize_t bound_age

    def __cinit__(self, *_):
        cdef int inner = self.inner, outer = self.labels - 2 * self.inner, stride = padded(outer)
        cdef size_t square = <size_t>outer * stride, width = self.weights.width
        cdef size_t size = ((2 + (outer <= MOST_FOR_GAINS)) * square + 8 * stride + width + 16) * sizeof(int32_t)
        self.memory = Buffer()
        self.t.inner, self.t.outer, self.t.stride = inner, outer, stride
        self.t.labels, self.t.width = self.labels, width
        self.t.across = <int32_t*>memset(self.memory.reserve(size), 0, size)
        self.t.backward = self.t.across + square
        self.t.highest = self.t.backward + square
        self.t.lowest = self.t.highest + stride
        self.t.within = self.t.lowest + stride
        self.t.rivals = self.t.within + 4 * stride
        self.t.gains_known = <char*>(self.t.rivals + stride)
        self.t.arrivals = self.t.rivals + 2 * stride
        self.t.gains = self.t.arrivals + width + 16 if outer <= MOST_FOR_GAINS else NULL
        cdef int previous, label
        cdef Row row
        for previous in range(self.labels if self.transitions else 0):
            self.weights.find(&self.label_keys[previous], 1, &row)
            memset(self.t.arrivals, 0, width * sizeof(int32_t))
            self.weights.sum(&row, 1, self.t.arrivals, self.t.arrivals)
            for label in range(self.labels):
                if self.t.arrivals[label] and self.follows(previous, label):
                    self.put(previous, label, self.t.arrivals[label])

    cdef inline int32_t* transition(self, int previous, int label) noexcept nogil:
        """Return where the weight of a legal transition is kept."""
        cdef int inner = self.inner
        if label >= 2 * inner:
            return self.t.across + <size_t>(previous - inner) * self.t.stride + label - 2 * inner
        return self.t.within + (2 * (label >= inner) + (previous >= inner)) * self.t.stride + label % inner

    cdef inline void put(self, int previous, int label, int32_t weight) noexcept nogil:
        self.transition(previous, label)[0] = weight
        cdef int closer = previous - self.inner
        if label >= 2 * self.inner:
            self.t.backward[<size_t>(label - 2 * self.inner) * self.t.stride + closer] = weight
            self.t.highest[closer] = max(self.t.highest[closer], weight)
            self.t.lowest[closer] = min(self.t.lowest[closer], weight)

    cdef void refresh(self, int earlier, int previous, int label) noexcept nogil:
        if not self.transitions:
            return
        cdef int32_t before = self.transition(previous, label)[0]
        cdef int32_t weight = self.weights.get(self.label_keys[previous], label)
        self.put(previous, label, weight)
        if label < 2 * self.inner or weight == before or not self.t.gains:
            return
        cdef size_t other, closer = previous - self.inner, stride = self.t.stride, outer = self.t.outer
        cdef const int32_t* others = self.t.backward + (label - 2 * self.inner) * stride
        cdef int32_t* gains = self.t.gains
        if weight > before:
            for other in range(outer):
                gains[other * stride + closer] = max(gains[other * stride + closer], weight - others[other])
        else:
            for other in range(outer):
                gains[closer * stride + other] = max(gains[closer * stride + other], others[other] - weight)
        if self.bound_age > BOUND_LIFETIME * self.t.outer:
            memset(self.t.gains_known, 0, outer)
            self.bound_age = 0

    cdef int forward(self) except -1 nogil:
        cdef Py_ssize_t token
        cdef int32_t shift = 0
        self.bound_age += self.features.length
        forward_start(&self.t)
        for token in range(self.features.length):
            if token % 32 == 0:
                poll()
            self.score_token(token)
            shift = forward_step(&self.t, self.scores + token * self.t.width, shift)
        return 0

    def decode_words(self, WordScorer scorer not None, Cells cells not None, const int32_t[::1] masks=None):
        """Return what `decode` does for these cells' features, with the scores of a scorer of the same weights."""
        if scorer.weights is not self.weights:
            raise ValueError("the scorer has other weights")
        scorer.check(cells)
        cdef FeatureSource extent = FeatureSource()
        extent.tokens = cells.tokens
        cdef const int32_t* numbers = self.checked_masks(extent, masks)
        cdef uint16_t[::1] labels = np.empty(cells.tokens, np.uint16)
        cdef Py_ssize_t sentence, token, first, length, width = self.t.width, row_bytes = width * sizeof(int32_t)
        cdef int32_t mask, shift
        with nogil:
            for sentence in range(cells.sentences):
                first = cells.first_tokens[sentence]
                length = self.features.length = cells.first_tokens[sentence + 1] - first
                if not length:
                    continue
                self.scores = <int32_t*>self.score_memory.reserve(length * row_bytes)
                for token in range(length):
                    mask = numbers[first + token] if numbers else 0
                    memcpy(self.scores + token * width, &self.masks[mask, 0], row_bytes)
                scorer.add_scores(cells, sentence, self.scores)
                forward_start(&self.t)
                shift = 0
                for token in range(length):
                    if token % 32 == 0:
                        poll()
                    shift = forward_step(&self.t, self.scores + token * width, shift)
                self.trace(&labels[first], length)
        return labels.base

    cdef inline int best_closer(self, Py_ssize_t token, const int32_t* onward) noexcept nogil:
        cdef int skipped = 0 if token else self.inner  # the first token has no E label
        cdef const int32_t* closers = self.scores + token * self.t.width + self.inner + skipped
        if onward:
            onward += skipped
        return self.inner + skipped + best_of(closers, onward, self.t.outer - skipped)

    cdef void trace(self, uint16_t* path, Py_ssize_t token) noexcept nogil:
        cdef int label, middle, beginning, inner = self.inner
        if token == self.features.length:
            token -= 1
            path[token] = self.best_closer(token, NULL)
        while token:
            label = path[token]
            token -= 1
            if label >= 2 * inner:
                path[token] = self.best_closer(token, self.t.backward + <size_t>(label - 2 * inner) * self.t.stride)
                continue
            middle = label - inner if label >= inner else label
            beginning = self.labels - inner + middle
            if token and self.arrival(token, middle, label) >= self.arrival(token, beginning, label):
                path[token] = middle
            else:
                path[token] = beginning

    cdef inline int64_t arrival(self, Py_ssize_t token, int label, int following) noexcept nogil:
        """Return the best score up to `label` at `token` with the step to `following`, which is -1 at the end."""
        cdef int64_t score = self.scores[token * self.t.width + label]
        return score if following < 0 else score + self.transition(label, following)[0]

    cdef int64_t score_through(self, Py_ssize_t token, int label, const uint16_t* path) noexcept nogil:
        cdef int following = path[token + 1] if token + 1 < self.features.length else -1
        if not self.follows(label, following) or not (token or self.follows(-1, label)):
            return IMPOSSIBLE
        return self.arrival(token, label, following)
