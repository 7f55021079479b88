"""Counts characters in a text, many times as fast as Python's own searches do."""

from cpython.unicode cimport PyUnicode_DATA, PyUnicode_KIND
from libc.stdint cimport uint8_t, uint16_t, uint32_t

ctypedef fused Unit:
    uint8_t
    uint16_t
    uint32_t

cdef enum:
    RUN = 224  # places whose count fits in any Unit, so that the compiler needs no wider vectors


def count_ascii(str text not None, str wanted not None):
    """Return at how many places a text has `wanted`, which is one character of ASCII, or four."""
    cdef bytes characters = wanted.encode("ascii")
    cdef const void* data = PyUnicode_DATA(text)
    if len(characters) not in (1, 4):
        raise ValueError("only one character or four can be counted")
    cdef Py_ssize_t places = max(len(text) - len(characters) + 1, 0)
    if PyUnicode_KIND(text) == 1:
        return count_in(<const uint8_t*>data, places, characters)
    if PyUnicode_KIND(text) == 2:
        return count_in(<const uint16_t*>data, places, characters)
    return count_in(<const uint32_t*>data, places, characters)


cdef Py_ssize_t count_in(const Unit* text, Py_ssize_t places, bytes wanted):
    cdef const uint8_t* own = wanted
    cdef Py_ssize_t i, size, total = 0
    cdef Unit count, a = own[0], b, c, d
    while places:
        count, size = 0, min(places, <Py_ssize_t>RUN)
        if len(wanted) == 1:
            for i in range(size):
                count += text[i] == a
        else:
            b, c, d = own[1], own[2], own[3]
            for i in range(size):
                count += (text[i] == a) & (text[i + 1] == b) & (text[i + 2] == c) & (text[i + 3] == d)
        total += count
        text += size
        places -= size
    return total


def count_escaped(str text not None):
    """Return how many of a text's characters JSON escapes."""
    cdef const void* data = PyUnicode_DATA(text)
    if PyUnicode_KIND(text) == 1:
        return escaped_in(<const uint8_t*>data, len(text))
    if PyUnicode_KIND(text) == 2:
        return escaped_in(<const uint16_t*>data, len(text))
    return escaped_in(<const uint32_t*>data, len(text))


cdef uint32_t escaped_in(const Unit* text, Py_ssize_t length) noexcept:
    cdef Py_ssize_t i
    cdef uint32_t count = 0
    for i in range(length):
        count += (text[i] < 0x20) | (text[i] == ord('"')) | (text[i] == ord("\\"))
    return count
