"""What all searches over label sequences share: the scores of a sentence's labels, under masks.

Labels are numbered as SegmentLabels numbers them. A Chain has scratch memory, so each thread needs its own.
"""

from shardtag.features.store cimport Row

import numpy as np

# What a mask adds to a label's score. No real score makes up for the first, and no local repair by
# labels that bear the first makes up for the second.
AVOIDED = -(1 << 27)
FORBIDDEN = FORBIDDING


cdef class Chain:
    def __cinit__(self, Store weights not None, structure):
        self.weights, self.labels, self.inner = weights, weights.labels, structure.inner
        self.label_keys, self.transitions, self.order = structure.label_keys, structure.transitions, structure.order
        masks = structure.masks
        if self.inner < 0 or self.labels < 4 * self.inner or self.label_keys.shape[0] != self.labels:
            raise ValueError("the labels do not fit the weights")
        if masks.ndim != 2 or not len(masks) or masks.shape[1] != self.labels:
            raise ValueError("a mask needs a penalty for each label")
        self.masks = np.pad(masks, ((0, 0), (0, weights.width - self.labels)))
        self.score_memory, self.row_memory, self.context_memory = Buffer(), Buffer(), Buffer()

    cdef int check_masks(self, FeatureSource source, const int32_t[::1] masks) except -1:
        cdef Py_ssize_t i
        if masks.shape[0] != source.tokens:
            raise ValueError("every token needs one mask")
        for i in range(source.tokens):
            if not 0 <= masks[i] < self.masks.shape[0]:
                raise ValueError("a mask's number is out of range")
        return 0

    cdef int take(self, FeatureSource source, Py_ssize_t sentence) except -1 nogil:
        """Take a sentence's features in hand."""
        source.load(sentence, &self.features)
        self.context = <uint64_t*>self.context_memory.reserve((self.features.pairs + 2) * sizeof(uint64_t))
        self.row_memory.reserve((self.features.starts[self.features.length] + self.features.pairs + 2) * sizeof(Row))
        return 0

    cdef int load(self, FeatureSource source, Py_ssize_t sentence, const int32_t* masks) except -1 nogil:
        """Take a sentence in hand, and score each of its tokens' labels. `masks` has each token's mask number."""
        self.take(source, sentence)
        cdef Py_ssize_t token, start, length = self.features.length, width = self.weights.width
        cdef Row* rows = <Row*>self.row_memory.data
        cdef const int32_t* mask
        self.scores = <int32_t*>self.score_memory.reserve(length * width * sizeof(int32_t))
        self.weights.find(self.features.keys, self.features.starts[length], rows)
        for token in range(length):
            start = self.features.starts[token]
            mask = &self.masks[masks[self.features.first_token + token] if masks else 0, 0]
            self.weights.sum(rows + start, self.features.starts[token + 1] - start, mask, self.scores + token * width)
        return 0

    cdef int find_context(self, Py_ssize_t token, int earlier, int previous) noexcept nogil:
        """Put the keys of the features that read the two labels before a token in `context`, and count them.

        A label that there isn't is -1.
        """
        cdef int i, count = self.features.pairs
        if previous < 0:
            return 0
        for i in range(count):
            self.context[i] = combine(self.features.pair_keys[token * count + i], self.label_keys[previous])
        if self.transitions:
            self.context[count] = self.label_keys[previous]
            count += 1
        if self.order == 2 and earlier >= 0:
            self.context[count] = self.trigram_key(earlier, previous)
            count += 1
        return count

    cdef void score_after(self, Py_ssize_t token, int earlier, int previous, int32_t* out) noexcept nogil:
        """The score of each label at a token after those two, well formed or not."""
        cdef int count = self.find_context(token, earlier, previous)
        cdef Row* rows = <Row*>self.row_memory.data
        self.weights.find(self.context, count, rows)
        self.weights.sum(rows, count, self.scores + token * self.weights.width, out)

    cdef int tally_token(self, Py_ssize_t token, int label, Tally tally, int sign) except -1 nogil:
        cdef Py_ssize_t i
        for i in range(self.features.starts[token], self.features.starts[token + 1]):
            tally.add(self.features.keys[i], label, sign, sign)
        return 0

    cdef int tally_context(
        self, Py_ssize_t token, int earlier, int previous, int label, Tally tally, int sign
    ) except -1 nogil:
        cdef int i
        for i in range(self.find_context(token, earlier, previous)):
            tally.add(self.context[i], label, sign, sign)
        return 0
