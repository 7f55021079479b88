"""Applies a template to sentences, one at a time, so that the keys never leave the cache.

Each distinct view of a cell is hashed once into an atom, with its width folded. A key is the hash of
a rule's name and the atoms that its macros point at.
"""

from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t

from shardtag.corpus.buffer cimport Buffer
from shardtag.corpus.cells cimport Cells, Span
from shardtag.corpus.unicode cimport Unicode, mapped, unicode_tables
from shardtag.features.keys cimport absorb, combine, key_of
from shardtag.features.source cimport Features, FeatureSource

import numpy as np

cdef const Unicode* UNICODE = unicode_tables()


cdef class Extractor:
    """A template in compiled form. It never changes, so threads can share it."""

    cdef const int32_t[::1] views, macro_views, macro_offsets, macro_ends
    cdef const uint64_t[::1] seeds
    cdef int reach, columns

    def __init__(self, template):
        macros = [macro for rule in template.rules for macro in rule.macros]
        views = sorted({macro.column for macro in macros})
        self.views = np.array(views, np.int32)
        self.macro_views = np.array([views.index(macro.column) for macro in macros], np.int32)
        self.macro_offsets = np.array([macro.offset for macro in macros], np.int32)
        self.macro_ends = np.cumsum([len(rule.macros) for rule in template.rules], dtype=np.int32)
        self.seeds = np.array([key_of(rule.name) for rule in template.rules], np.uint64)
        self.reach = max([abs(macro.offset) for macro in macros], default=0)
        self.columns = max(views, default=0) + 1


cdef class TemplateFeatures(FeatureSource):
    cdef Extractor extractor
    cdef Cells cells
    cdef Buffer atom_memory, key_memory, start_memory

    def __cinit__(self, Extractor extractor not None, Cells cells not None):
        if extractor.columns > cells.columns:
            raise ValueError("the template reads a column that the tokens lack")
        self.extractor, self.cells = extractor, cells
        self.sentences, self.tokens = cells.sentences, cells.tokens
        self.atom_memory, self.key_memory, self.start_memory = Buffer(), Buffer(), Buffer()

    cdef int load(self, Py_ssize_t sentence, Features* features) except -1 nogil:
        cdef Py_ssize_t first = self.cells.first_tokens[sentence]
        cdef Py_ssize_t length = self.cells.first_tokens[sentence + 1] - first
        cdef Py_ssize_t reach = self.extractor.reach, stride = length + 2 * reach
        cdef Py_ssize_t views = self.extractor.views.shape[0], rules = self.extractor.seeds.shape[0]
        cdef uint64_t* atoms = <uint64_t*>self.atom_memory.reserve(views * stride * sizeof(uint64_t)) + reach
        cdef uint64_t* keys = <uint64_t*>self.key_memory.reserve(length * rules * sizeof(uint64_t))
        cdef int64_t* starts = <int64_t*>self.start_memory.reserve((length + 1) * sizeof(int64_t))
        cdef Py_ssize_t view, rule, macro = 0, t
        cdef uint64_t* row
        cdef const Span* spans
        for view in range(views):
            row = atoms + view * stride
            spans = self.cells.spans + self.extractor.views[view] * self.cells.tokens + first
            for t in range(length):
                row[t] = atom_of(self.cells.text, spans[t])
            for t in range(1, reach + 1):
                row[-t] = combine(1, t)
                row[length - 1 + t] = combine(2, t << 8)
        for rule in range(rules):
            for t in range(length):
                keys[t * rules + rule] = self.extractor.seeds[rule]
            while macro < self.extractor.macro_ends[rule]:
                row = atoms + self.extractor.macro_views[macro] * stride + self.extractor.macro_offsets[macro]
                for t in range(length):
                    keys[t * rules + rule] = combine(keys[t * rules + rule], row[t])
                macro += 1
        for t in range(length + 1):
            starts[t] = t * rules
        features[0] = Features(length, first, keys, starts)
        return 0

    def keys(self, Py_ssize_t sentence):
        """A list of keys for each token of one sentence."""
        cdef Features features
        if not 0 <= sentence < self.sentences:
            raise IndexError(sentence)
        self.load(sentence, &features)
        return [
            [features.keys[i] for i in range(features.starts[t], features.starts[t + 1])]
            for t in range(features.length)
        ]


cdef inline uint64_t atom_of(const uint32_t* text, Span span) noexcept nogil:
    cdef uint64_t state = 0
    cdef uint32_t i
    for i in range(span.start, span.end):
        state = absorb(state, mapped(UNICODE.folded, text[i]))
    return state
