cimport cython
from libc.stdint cimport uint64_t

from shardtag.text.buffer cimport Buffer

cdef struct Bits:
    uint64_t* words
    uint64_t size  # in words


@cython.final
cdef class BloomFilter:
    cdef Bits bits
    cdef Buffer memory


cdef inline uint64_t* word_of(Bits bits, uint64_t key) noexcept nogil:
    return bits.words + ((key >> 32) * bits.size >> 32)


cdef inline bint may_have(Bits bits, uint64_t key) noexcept nogil:
    cdef uint64_t word = word_of(bits, key)[0]
    return (word >> (key & 63)) & (word >> (key >> 6 & 63)) & 1
