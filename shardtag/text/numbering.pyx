"""Encodes a column as its distinct strings and a number for each token, so that numpy can count and compare it."""

from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport memcmp, memset

from shardtag.text.buffer cimport Buffer
from shardtag.text.cells cimport Cells, Span, string_of

from collections import Counter

import numpy as np

cdef enum:
    RECENT = 512


def numbered(Cells cells not None, Py_ssize_t column):
    """Return the distinct cells in order of appearance, and each token's index among them. -1 is the last column."""
    if not -1 <= column < cells.columns:
        raise IndexError(column)
    cdef const Span* spans = cells.spans + (column if column >= 0 else cells.columns - 1) * cells.tokens
    cdef size_t slot, slots = 2 * cells.tokens + 1
    cdef Buffer memory = Buffer()
    cdef uint32_t* firsts = <uint32_t*>memset(memory.reserve(4 * slots), 0, 4 * slots)  # tokens, from 1
    result = np.empty(cells.tokens, np.intp)
    cdef Py_ssize_t[::1] numbers = result
    cdef Py_ssize_t token
    cdef list names = []
    cdef uint32_t[RECENT] recent  # tokens, by the starts of their cells
    cdef uint32_t* last
    memset(recent, 0, sizeof(recent))
    for token in range(cells.tokens):
        # Predicted labels are the same few slices, which need no hashing.
        last = &recent[spans[token].start % RECENT]
        if token and spans[last[0]].start == spans[token].start and spans[last[0]].end == spans[token].end:
            numbers[token] = numbers[last[0]]
            continue
        last[0] = token
        slot = hash_of(cells.text, spans[token]) * slots >> 32
        while firsts[slot] and not same(cells.text, spans[token], spans[firsts[slot] - 1]):
            slot = (slot + 1) % slots
        if not firsts[slot]:
            firsts[slot], numbers[token] = token + 1, len(names)
            names.append(string_of(cells.text, spans[token]))
        numbers[token] = numbers[firsts[slot] - 1]
    return names, result


def count_cells(Cells cells not None, Py_ssize_t column):
    names, numbers = numbered(cells, column)
    return Counter(dict(zip(names, np.bincount(numbers).tolist())))


def numbered_alike(Cells ours not None, Cells theirs not None, Py_ssize_t column):
    """Number the tokens of both, so that equal cells have equal numbers."""
    (our_names, our_numbers), (their_names, their_numbers) = numbered(ours, column), numbered(theirs, column)
    places = {name: number for number, name in enumerate(our_names)}
    return our_numbers, np.array([places.get(name, -1) for name in their_names], np.intp)[their_numbers]


cdef inline uint64_t hash_of(const uint32_t* text, Span span) noexcept:
    cdef uint64_t state = 0
    cdef uint32_t i
    for i in range(span.start, span.end):
        state = (state + text[i] + 1) * 0x9E3779B97F4A7C15ULL
    return state >> 32


cdef inline bint same(const uint32_t* text, Span a, Span b) noexcept:
    return a.end - a.start == b.end - b.start and not memcmp(text + a.start, text + b.start, 4 * (a.end - a.start))
