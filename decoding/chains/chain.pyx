"""Scores the labels of a sentence under masks, for every search over label sequences.

Labels come in four runs, as SegmentLabels numbers them: Middle, End, Single and Beginning of a segment. The M, E and B
runs have `inner` labels each. A plain tagger has only S labels, so its `inner` is 0.
"""

from libc.stdint cimport int64_t
from libc.string cimport memcpy

from shardtag.features.weights.base cimport ONE, Row

import numpy as np

# What a mask adds to a label's score. No real score makes up for the first, and no local repair by
# labels that bear the first makes up for the second.
AVOIDED = -(1 << 27)
FORBIDDEN = FORBIDDING

cdef enum:
    RUN = 4  # tokens whose keys are looked up together
    ROWS_AHEAD = 2  # how many tokens ahead rows are prefetched


cdef class Chain:
    """A linear-chain model with one sentence loaded. It has scratch memory, so each thread needs its own."""

    def __cinit__(self, Weights weights not None, structure):
        self.weights, self.labels = weights, weights.labels
        self.inner, self.order = structure.inner, structure.order
        self.label_keys, self.transitions = structure.label_keys, structure.transitions
        if self.inner < 0 or self.labels < 4 * self.inner or self.label_keys.shape[0] != self.labels:
            raise ValueError("the labels do not fit the weights")
        self.use_masks(structure.masks)
        self.score_memory, self.row_memory, self.context_memory = Buffer(), Buffer(), Buffer()

    def use_masks(self, masks):
        """Make mask numbers refer to these rows from now on."""
        if masks.ndim != 2 or not len(masks) or masks.shape[1] != self.labels:
            raise ValueError("a mask needs a penalty for each label")
        self.masks = np.pad(masks, ((0, 0), (0, self.weights.width - self.labels)))

    def features_along(self, FeatureSource source not None, const uint16_t[::1] path):
        """Return each token's feature keys and values: its own, and then those that read earlier labels."""
        cdef Py_ssize_t sentence, token, i, count
        cdef Features f
        self.check_path(source, path)
        found = []
        for sentence in range(source.sentences):
            self.load_features(source, sentence)
            f = self.features
            for token in range(f.length):
                own = [(f.keys[i], f.values[i] if f.values else 1) for i in range(f.starts[token], f.starts[token + 1])]
                count = self.find_context_on(&path[f.first_token], token)
                found.append((own, [(self.context[i], 1) for i in range(count)]))
        return found

    def score(self, FeatureSource source not None):
        """Only fetch and add the weight rows of every token. No search can take less time."""
        cdef Py_ssize_t sentence
        with nogil:
            for sentence in range(source.sentences):
                self.load(source, sentence, NULL)
                self.score_all()

    cdef int check_path(self, FeatureSource source, const uint16_t[::1] path) except -1:
        if path.shape[0] != source.tokens or np.max(path, initial=0) >= self.labels:
            raise ValueError("every token needs one label")
        return 0

    cdef const int32_t* checked_masks(self, FeatureSource source, const int32_t[::1] masks) except? NULL:
        cdef Py_ssize_t i
        if masks is None:
            return NULL
        if masks.shape[0] != source.tokens:
            raise ValueError("every token needs one mask")
        for i in range(source.tokens):
            if not 0 <= masks[i] < self.masks.shape[0]:
                raise ValueError("a mask's number is out of range")
        return &masks[0]

    cdef int load_features(self, FeatureSource source, Py_ssize_t sentence) except -1 nogil:
        source.load(sentence, &self.features)
        self.context = <uint64_t*>self.context_memory.reserve((self.features.pairs + 2) * sizeof(uint64_t))
        self.row_memory.reserve((self.features.starts[self.features.length] + self.features.pairs + 2) * sizeof(Row))
        return 0

    cdef int load(self, FeatureSource source, Py_ssize_t sentence, const int32_t* masks) except -1 nogil:
        """Load a sentence, ready for scoring. `masks` has the mask number of each token of the batch."""
        self.load_features(source, sentence)
        cdef Py_ssize_t token, size = self.features.length * self.weights.width
        self.scores = <int32_t*>self.score_memory.reserve(size * sizeof(int32_t))
        self.mask_numbers = masks + self.features.first_token if masks else NULL
        self.penalised = NULL
        for token in range(-ROWS_AHEAD, 0):
            self.prefetch_after(token)
        return 0

    cdef void prefetch_after(self, Py_ssize_t token) noexcept nogil:
        """Find and fetch the rows of later tokens, so that the wait for memory passes during other work."""
        cdef const int64_t* starts = self.features.starts
        cdef Py_ssize_t i, end, ahead = token + ROWS_AHEAD, length = self.features.length
        cdef Row* rows = <Row*>self.row_memory.data
        if ahead < length:
            if not ahead % RUN:
                i, end = starts[ahead], starts[min(ahead + RUN, length)]
                self.weights.find(self.features.keys + i, end - i, rows + i)
            self.weights.prefetch_rows(rows + starts[ahead], starts[ahead + 1] - starts[ahead])
        if ahead + 2 * RUN < length:
            i, end = starts[ahead + 2 * RUN], starts[ahead + 2 * RUN + 1]
            self.weights.prefetch_keys(self.features.keys + i, end - i)

    cdef void score_token(self, Py_ssize_t token) noexcept nogil:
        """Score one token's labels. Tokens come in order, and work between them hides the waits for memory."""
        cdef Py_ssize_t i, start = self.features.starts[token], end = self.features.starts[token + 1]
        cdef Row* rows = <Row*>self.row_memory.data
        cdef int32_t* scores = self.scores + token * self.weights.width
        cdef const int32_t* base = &self.masks[self.mask_numbers[token] if self.mask_numbers else 0, 0]
        self.prefetch_after(token)
        if self.features.values:
            base = <int32_t*>memcpy(scores, base, self.weights.width * sizeof(int32_t))
            for i in range(start, end):
                if self.features.values[i] != 1:
                    self.weights.add_times(rows[i], self.features.values[i], scores)
                    rows[i] = Row(0, 0, 0)
        self.weights.sum(rows + start, end - start, base, scores)
        if self.penalised:
            scores[self.penalised[token]] -= ONE

    cdef void score_all(self) noexcept nogil:
        cdef Py_ssize_t token
        for token in range(self.features.length):
            self.score_token(token)

    cdef int find_context(self, Py_ssize_t token, int earlier, int previous) noexcept nogil:
        """Put the keys of the features that read the two labels before a token in `context`, and count them.

        A missing label is -1.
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
        """Compute the score of each label at a token after those two labels, whether well formed or not."""
        cdef int count = self.find_context(token, earlier, previous)
        cdef Row* rows = <Row*>self.row_memory.data
        self.weights.find(self.context, count, rows)
        self.weights.sum(rows, count, self.scores + token * self.weights.width, out)

    cdef int tally_token(self, Py_ssize_t token, int label, Tally tally, int sign) except -1 nogil:
        cdef Py_ssize_t i
        cdef const double* values = self.features.values
        for i in range(self.features.starts[token], self.features.starts[token + 1]):
            tally.add(self.features.keys[i], label, sign, sign * values[i] if values else sign)
        return 0

    cdef int tally_context(
        self, Py_ssize_t token, int earlier, int previous, int label, Tally tally, int sign
    ) except -1 nogil:
        cdef int i
        for i in range(self.find_context(token, earlier, previous)):
            tally.add(self.context[i], label, sign, sign)
        return 0
