"""Dropout hides a random share `rate` of the features from the learner, which then cannot lean on a few strong ones."""

from libc.stdint cimport int64_t, uint64_t

from shardtag.text.buffer cimport Buffer
from shardtag.features.keys cimport combine, survives_dropout
from shardtag.features.source cimport Features, FeatureSource


cdef class Dropout(FeatureSource):
    cdef FeatureSource source
    cdef double rate
    cdef uint64_t seed
    cdef Buffer key_memory, value_memory, start_memory

    def __cinit__(self, FeatureSource source not None, double rate, uint64_t seed):
        self.source, self.rate, self.seed = source, rate, seed
        self.sentences, self.tokens = source.sentences, source.tokens
        self.key_memory, self.value_memory, self.start_memory = Buffer(), Buffer(), Buffer()

    def sizes(self):
        return self.source.sizes()

    cdef int load(self, Py_ssize_t sentence, Features* features) except -1 nogil:
        self.source.load(sentence, features)
        cdef Py_ssize_t token, i, kept = 0, count = features.starts[features.length]
        cdef uint64_t* keys = <uint64_t*>self.key_memory.reserve((count + 1) * sizeof(uint64_t))
        cdef double* values = <double*>self.value_memory.reserve(count * sizeof(double)) if features.values else NULL
        cdef int64_t* starts = <int64_t*>self.start_memory.reserve((features.length + 1) * sizeof(int64_t))
        cdef uint64_t key, draw = combine(combine(self.seed, sentence), 1)
        cdef uint64_t threshold = <uint64_t>(self.rate * 2.0 ** 32)
        cdef const uint64_t* own_keys = features.own_keys
        starts[0] = 0
        for token in range(features.length):
            for i in range(features.starts[token], features.starts[token + 1]):
                key = keys[kept] = features.keys[i]
                if values:
                    values[kept] = features.values[i]
                kept += survives_dropout(own_keys[key] if own_keys else key, draw, threshold)
            starts[token + 1] = kept
        features.keys, features.values, features.starts = keys, values, starts
        return 0
