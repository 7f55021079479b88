"""What all searches over label sequences share: the scores of a sentence's labels, under masks.

Labels are numbered as SegmentLabels numbers them. A decoder has scratch memory, so each thread needs its own.
"""

from shardtag.features.store cimport Row

import numpy as np

# What a mask adds to a label's score. No real score makes up for the first, and no local repair by
# labels that bear the first makes up for the second.
AVOIDED = -(1 << 27)
FORBIDDEN = -(1 << 29)


cdef class Chain:
    def __cinit__(self, Store weights not None, int inner, const uint64_t[::1] transition_keys, masks):
        """`inner` counts the kinds with M, E and B labels, and `masks` has a row of penalties for each mask.

        `transition_keys` has the key of the row of transitions from each label, or is empty.
        """
        self.weights, self.labels, self.inner = weights, weights.labels, inner
        self.transition_keys = transition_keys
        if inner < 0 or self.labels < 4 * inner or transition_keys.shape[0] not in (0, self.labels):
            raise ValueError("the labels do not fit the weights")
        if masks.ndim != 2 or not len(masks) or masks.shape[1] != self.labels:
            raise ValueError("a mask needs a penalty for each label")
        self.masks = np.pad(masks, ((0, 0), (0, weights.width - self.labels)))
        self.score_memory, self.row_memory = Buffer(), Buffer()

    def decode(self, FeatureSource source not None, const int32_t[::1] masks=None):
        """The best label of every token. `masks` has the number of each token's mask, by default 0."""
        cdef Py_ssize_t i
        cdef const int32_t* numbers = NULL
        if masks is not None:
            numbers = &masks[0]
            if masks.shape[0] != source.tokens:
                raise ValueError("every token needs one mask")
            for i in range(source.tokens):
                if not 0 <= masks[i] < self.masks.shape[0]:
                    raise ValueError("a mask's number is out of range")
        result = np.empty(source.tokens, np.uint16)
        cdef uint16_t[::1] labels = result
        with nogil:
            for i in range(source.sentences):
                self.load(source, i, numbers)
                if self.features.length:
                    self.best(&labels[self.features.first_token])
        return result

    cdef int load(self, FeatureSource source, Py_ssize_t sentence, const int32_t* masks) except -1 nogil:
        """Take a sentence in hand, and score each of its tokens' labels."""
        source.load(sentence, &self.features)
        cdef Py_ssize_t token, start, length = self.features.length, width = self.weights.width
        cdef Py_ssize_t count = self.features.starts[length]
        cdef Row* rows = <Row*>self.row_memory.reserve(count * sizeof(Row))
        cdef const int32_t* mask
        self.scores = <int32_t*>self.score_memory.reserve(length * width * sizeof(int32_t))
        self.weights.find(self.features.keys, count, rows)
        for token in range(length):
            start = self.features.starts[token]
            mask = &self.masks[masks[self.features.first_token + token] if masks else 0, 0]
            self.weights.sum(rows + start, self.features.starts[token + 1] - start, mask, self.scores + token * width)
        return 0

    cdef int best(self, uint16_t* path) except -1 nogil:
        """Write the best labels of the sentence in hand, which is not empty. This uses up `scores`."""
        raise NotImplementedError()

    cdef int second_best(self, uint16_t* path) except -1 nogil:
        """Turn the path that `best` just wrote into the next best, if there is one."""
        raise NotImplementedError()

    cdef void refresh(self, int previous, int label) noexcept nogil:
        """Hear that the weight of a transition may have changed."""
