cimport cython
from libc.stdint cimport int32_t, uint32_t, uint64_t

from shardtag.text.buffer cimport Buffer
from shardtag.decoding.trees.parser_state cimport State, StateReader, Values
from shardtag.features.weights.base cimport Row
from shardtag.features.source cimport Features
from shardtag.features.weights.weights cimport Weights

cdef extern from * nogil:
    """
    #define KERNELS "shardtag/decoding/trees/move_kernels.h"
    #include "shardtag/features/lanes.h"
    #define sum_at(...) DISPATCH(sum_at, __VA_ARGS__)
    #define add_to_each(...) DISPATCH(add_to_each, __VA_ARGS__)
    #define keep_best(...) DISPATCH(keep_best, __VA_ARGS__)
    """
    void sum_at(const int32_t* sums, const uint32_t* offsets, int count, int width, int32_t* out)
    void add_to_each(int32_t* scores, int count, int32_t added)
    void keep_best(int32_t* scores, int count)

cdef enum:
    SLOTS = 4096

cdef struct Remembered:
    uint64_t signature
    uint32_t offset  # of its sum

# A sum that is yet to be worked out, from the rows up to `end`.
cdef struct Missing:
    uint32_t offset
    uint32_t end
    bint has_labels


@cython.final
cdef class StateScorer:
    cdef Weights weights
    cdef StateReader reader
    cdef uint64_t draw, dropout_threshold
    cdef Remembered slots[SLOTS]
    cdef uint64_t era  # signatures of an earlier one match nothing
    cdef size_t used  # of the sums
    cdef int groups
    cdef Values* atoms
    cdef Values* totals  # of the atoms of each feature of one group
    cdef int32_t* zeros
    cdef uint64_t* keys  # of the missing sums
    cdef Missing* missing
    cdef int key_count, missed
    cdef Buffer sum_memory, value_memory, zero_memory, key_memory, row_memory, offset_memory, missing_memory

    cdef void forget(self) noexcept nogil
    cdef int score(self, const State** states, int count, const Features* tokens, int32_t* scores) except -1 nogil
    cdef void recall(self, int group, int count, uint32_t* offsets) noexcept nogil
    cdef void add_keys(self, int group, const int* states, const uint32_t* offsets, int count) noexcept nogil
    cdef int work_out(self, int32_t* sums) except -1 nogil
