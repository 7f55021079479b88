"""A Bloom filter of an Index's keys. It fits in a fast cache, and spares most searches for keys that are missing.

A key has two bits of one word, which its high bits choose, as they choose its bucket.
"""

cimport cython
from libc.stdint cimport UINT64_MAX
from libc.string cimport memset

from shardtag.features.index cimport BUCKET, Index

cdef enum:
    BUCKETS_A_WORD = 6  # about a byte for each key, so that one missing key in twenty passes


@cython.final
cdef class BloomFilter:
    def __cinit__(self, Index index not None):
        cdef size_t slot, bucket = 0
        cdef uint64_t key = 0
        self.memory = Buffer()
        self.bits.size = index.table.homes // BUCKETS_A_WORD + 1
        self.bits.words = <uint64_t*>self.memory.reserve(self.bits.size * sizeof(uint64_t))
        memset(self.bits.words, 0, self.bits.size * sizeof(uint64_t))
        # Past the last home, the first bucket with an empty slot is the last that has keys.
        while bucket < index.table.homes or key != UINT64_MAX:
            for slot in range(BUCKET):
                key = index.table.buckets[bucket].keys[slot]
                word_of(self.bits, key)[0] |= 1ULL << (key & 63) | 1ULL << (key >> 6 & 63)
            bucket += 1
