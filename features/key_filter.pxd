# A Bloom filter of one hash over an Index's keys, at a thirtieth of its size. It saves the cache misses of absent keys.

from libc.stdint cimport UINT64_MAX, uint8_t, uint64_t
from libc.string cimport memset

from shardtag.text.buffer cimport Buffer
from shardtag.features.index cimport BUCKET, Buckets

cdef enum:
    BITS_PER_BUCKET = 16

cdef struct KeyFilter:
    uint8_t* bits
    size_t size


cdef inline KeyFilter filter_of(Buckets index, Buffer memory) except *:
    cdef size_t bit, i = 0, size = BITS_PER_BUCKET * index.homes
    cdef KeyFilter keys = KeyFilter(<uint8_t*>memset(memory.reserve(size // 8), 0, size // 8), size)
    cdef int slot
    while i < index.homes or index.buckets[i].keys[0] != UINT64_MAX:
        for slot in range(<int>BUCKET):
            bit = bit_of(keys, index.buckets[i].keys[slot])
            keys.bits[bit // 8] |= 1 << bit % 8
        i += 1
    return keys


cdef inline size_t bit_of(KeyFilter keys, uint64_t key) noexcept nogil:
    """Keys that lie together in the index do so here too."""
    return (key >> 32) * keys.size >> 32


cdef inline const uint8_t* byte_of(KeyFilter keys, uint64_t key) noexcept nogil:
    return keys.bits + bit_of(keys, key) // 8


cdef inline bint may_have(KeyFilter keys, uint64_t key) noexcept nogil:
    return byte_of(keys, key)[0] >> bit_of(keys, key) % 8 & 1
