"""Features that were worked out beforehand, as arrays."""

from libc.stdint cimport int64_t, uint32_t, uint64_t

from shardtag.corpus.buffer cimport Buffer
from shardtag.features.source cimport Features, FeatureSource

import numpy as np


cdef class StoredFeatures(FeatureSource):
    cdef const uint64_t[::1] keys
    cdef const double[::1] values
    cdef const int64_t[::1] first_keys, first_tokens
    cdef Buffer start_memory

    def __cinit__(self, const uint32_t[::1] sizes, const uint32_t[::1] counts, keys, values):
        """Sentences of `sizes` tokens, each with `counts` keys. `values` is empty if all are 1."""
        self.first_tokens, self.first_keys = starts_of(sizes), starts_of(counts)
        self.sentences, self.tokens, self.keys, self.values = sizes.shape[0], counts.shape[0], keys, values
        totals = self.first_tokens[self.sentences], self.first_keys[self.tokens], len(values) or len(keys)
        if totals != (self.tokens, len(keys), len(keys)):
            raise ValueError("the features do not add up")
        self.start_memory = Buffer()

    cdef int load(self, Py_ssize_t sentence, Features* features) except -1 nogil:
        cdef Py_ssize_t t, first = self.first_tokens[sentence], length = self.first_tokens[sentence + 1] - first
        cdef int64_t* starts = <int64_t*>self.start_memory.reserve((length + 1) * sizeof(int64_t))
        cdef int64_t first_key = self.first_keys[first]
        cdef const double* values = &self.values[first_key] if self.values.shape[0] else NULL
        for t in range(length + 1):
            starts[t] = self.first_keys[first + t] - first_key
        features[0] = Features(length, first, &self.keys[first_key], starts, NULL, 0, values)
        return 0


def starts_of(sizes):
    return np.concatenate([[0], np.cumsum(sizes, dtype=np.int64)])
