"""Shuffles without memory: the place of an example is a pure function of its ordinal, the corpus size and a seed."""

from libc.stdint cimport uint64_t

import numpy as np

cdef enum:
    ROUNDS = 6


def permute(ordinals, size, uint64_t seed):
    """Apply a keyed permutation of range(size): a Feistel network, repeated until it lands in range."""
    cdef uint64_t[::1] places = np.array(ordinals, np.uint64)
    cdef uint64_t[ROUNDS] round_keys
    cdef uint64_t end = size
    cdef int half = max((size - 1).bit_length() + 1, 2) // 2
    cdef Py_ssize_t i
    if len(places) and np.max(places) >= size:
        raise ValueError("an ordinal is out of range")
    for i in range(ROUNDS):
        round_keys[i] = scramble(i ^ scramble(seed))
    with nogil:
        for i in range(places.shape[0]):
            places[i] = encipher(places[i], half, round_keys)
            while places[i] >= end:
                places[i] = encipher(places[i], half, round_keys)
    return places.base


cdef inline uint64_t encipher(uint64_t value, int half, const uint64_t* round_keys) noexcept nogil:
    cdef uint64_t mask = (<uint64_t>1 << half) - 1, left = value >> half, right = value & mask
    cdef int i
    for i in range(ROUNDS):
        left, right = right, left ^ (scramble(right ^ round_keys[i]) & mask)
    return left << half | right


cdef inline uint64_t scramble(uint64_t value) noexcept nogil:
    cdef int _
    for _ in range(2):
        value = (value + 1) * 0xD6E8FEB86659FD93ULL
        value ^= value >> 32
    return value
