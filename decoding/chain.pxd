from libc.stdint cimport int32_t, uint16_t, uint64_t

from shardtag.corpus.buffer cimport Buffer
from shardtag.features.source cimport Features, FeatureSource
from shardtag.features.store cimport Store

cdef enum:
    OUT_OF_REACH = 1 << 26  # a path that trails by this much has a masked label


cdef class Chain:
    cdef Store weights
    cdef int labels, inner
    cdef const uint64_t[::1] transition_keys
    cdef const int32_t[:, ::1] masks
    cdef Features features  # of the sentence in hand
    cdef int32_t* scores  # a row of weights.width for each of its tokens
    cdef Buffer score_memory, row_memory

    cdef int load(self, FeatureSource source, Py_ssize_t sentence, const int32_t* masks) except -1 nogil
    cdef int best(self, uint16_t* path) except -1 nogil
    cdef int second_best(self, uint16_t* path) except -1 nogil
    cdef void refresh(self, int previous, int label) noexcept nogil

    cdef inline bint follows(self, int previous, int label) noexcept nogil:
        """Whether the transition is well formed. -1 stands for either end of the sentence."""
        cdef bint closed = previous < 0 or self.inner <= previous < self.labels - self.inner
        if label < 0 or label >= 2 * self.inner:
            return closed
        cdef int kind = previous if previous < self.inner else previous - (self.labels - self.inner)
        return not closed and kind == label % self.inner
