"""Remembers a tokenizer's labels for short sentences, since the same few, such as "said," come again and again.

A sentence's key is a hash of all that the template can read of it, so its labels never depend on what is remembered.
"""

cimport cython
from libc.stdint cimport uint8_t, uint16_t, uint64_t

from shardtag.text.cells cimport Cells, Span
from shardtag.text.unicode cimport Unicode, unicode_tables
from shardtag.features.keys cimport combine
from shardtag.features.templates.views cimport CLASS, atom_of

import numpy as np

from shardtag.features.templates.template import VIEWS

cdef extern from * nogil:
    """
    #define KERNELS "shardtag/features/templates/word_kernels.h"
    #include "shardtag/features/lanes.h"
    """
    uint64_t word_key(const void* text, size_t length)

cdef enum:
    SLOT_BITS = 16
    LABEL_BITS = 2
    LONGEST = 32  # tokens, whose labels fill a word
    WHOLE = -1  # in place of a view: the cell itself

cdef const Unicode* UNICODE = unicode_tables()


def reading_of(template, int column):
    """Return the view and the size that stand for a column. If a template reads only one, more cells are alike."""
    rules = template.rules + template.pair_rules
    views = {(VIEWS.index(m.view), m.size) for rule in rules for m in rule.macros if m.column == column}
    is_partly_read = column and len(views) == 1 and min(views)[0] <= <int>CLASS  # lists read all of column 0
    return min(views) if is_partly_read else (WHOLE, 0)


@cython.final
cdef class Memo:
    """It is for a model of four labels, without masks. It uses its slots under the GIL, so threads share it."""

    cdef object search
    cdef const int[:, ::1] readings
    cdef uint64_t[:, ::1] slots  # each has a key and its labels; a new sentence takes the place of an old one

    def __cinit__(self, search, template, int columns):
        """`search` returns the labels of some cells, which have so many columns."""
        self.search = search
        self.readings = np.array([reading_of(template, column) for column in range(columns)], np.intc)
        self.slots = np.zeros((1 << SLOT_BITS, 2), np.uint64)

    def decode(self, Cells cells not None):
        """Return what `search` does, but search only the sentences that are new."""
        if cells.columns != self.readings.shape[0]:
            raise ValueError("the tokens have other columns")
        cdef uint64_t[::1] keys = np.empty(cells.sentences, np.uint64)
        cdef uint8_t[::1] is_new = np.empty(cells.sentences, np.uint8)
        cdef uint16_t[::1] labels = np.empty(cells.tokens, np.uint16)
        cdef Py_ssize_t sentence, i, first, size, done = 0
        cdef uint64_t* slot
        with nogil:
            for sentence in range(cells.sentences):
                keys[sentence] = self.key_of(cells, cells.first_tokens[sentence], cells.first_tokens[sentence + 1])
        for sentence in range(cells.sentences):
            first = cells.first_tokens[sentence]
            size = cells.first_tokens[sentence + 1] - first
            slot = &self.slots[keys[sentence] >> (64 - SLOT_BITS), 0]
            is_new[sentence] = slot[0] != keys[sentence] or size > LONGEST
            for i in range(min(size, <Py_ssize_t>LONGEST)):
                labels[first + i] = slot[1] >> LABEL_BITS * i & (1 << LABEL_BITS) - 1

        cdef const uint16_t[::1] found = self.search(cells.where(is_new))
        for sentence in range(cells.sentences):
            if not is_new[sentence]:
                continue
            first = cells.first_tokens[sentence]
            size = cells.first_tokens[sentence + 1] - first
            slot = &self.slots[keys[sentence] >> (64 - SLOT_BITS), 0]
            slot[0], slot[1] = keys[sentence], 0
            for i in range(size):
                labels[first + i] = found[done + i]
            for i in range(min(size, <Py_ssize_t>LONGEST)):
                slot[1] |= <uint64_t>found[done + i] << LABEL_BITS * i
            done += size
        return labels.base

    cdef uint64_t key_of(self, Cells cells, Py_ssize_t first, Py_ssize_t end) noexcept nogil:
        cdef Py_ssize_t column, token
        cdef uint64_t key = 1
        cdef Span cell
        cdef int view, size
        if end - first > LONGEST:
            return 0  # it is never recalled
        for column in range(cells.columns):
            view, size = self.readings[column, 0], self.readings[column, 1]
            for token in range(first, end):
                cell = cells.spans[column * cells.tokens + token]
                if view == WHOLE:
                    key = combine(key, word_key(cells.text + cell.start, cell.end - cell.start))
                else:
                    key = combine(key, atom_of(UNICODE, cells.text, cell, view, size))
        # A lexicon's word spans no whitespace.
        for token in range(first + 1, end):
            key = combine(key, 1 + (cells.spans[token].start == cells.spans[token - 1].end))
        return key
