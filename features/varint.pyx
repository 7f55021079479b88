"""Codes integers in LEB128, after zigzag coding if they are signed. Unlike a compressor's, the bytes never change."""

from libc.stdint cimport int32_t, uint8_t, uint16_t, uint64_t

import numpy as np

ctypedef fused integer:
    uint16_t
    int32_t
    uint64_t


def encode(const integer[::1] values):
    cdef uint8_t[::1] out = np.empty(values.shape[0] * (8 * sizeof(integer) // 7 + 1), np.uint8)
    cdef Py_ssize_t i, size = 0
    cdef uint64_t bits
    with nogil:
        for i in range(values.shape[0]):
            bits = values[i]
            if integer is int32_t:
                bits = ~(bits << 1) if values[i] < 0 else bits << 1
            while bits > 127:
                out[size] = bits | 128
                bits >>= 7
                size += 1
            out[size] = bits
            size += 1
    return out.base[:size]


def decode(const uint8_t[::1] data not None, integer[::1] values):
    """Fill the start of `values`, which is as long as `data`, and return how many there are."""
    if values.shape[0] < data.shape[0] or (data.shape[0] and data[data.shape[0] - 1] > 127):
        raise ValueError("the integers are cut short")
    cdef Py_ssize_t i, count = 0
    cdef uint64_t bits = 0, shift = 0, more
    with nogil:
        # Without a branch, which would be mispredicted at every other value.
        for i in range(data.shape[0]):
            bits |= <uint64_t>(data[i] & 127) << (shift & 63)
            if integer is int32_t:
                values[count] = <int32_t>((bits >> 1) ^ -(bits & 1))
            else:
                values[count] = <integer>bits
            more = data[i] >> 7
            count += 1 - more
            bits &= -more
            shift = (shift + 7) & -more
    return count
