"""Cuts one text into words in one compiled call. On a short text, arrays and Python calls would take most time."""

cimport cython
from cpython.unicode cimport PyUnicode_Substring
from libc.stdint cimport int32_t, uint16_t, uint32_t

from shardtag.text.buffer cimport Buffer
from shardtag.text.cells cimport Cells, Span
from shardtag.decoding.chains.boundaries cimport E, S, NgramSearch, checked_numbers


@cython.final
cdef class Cutter:
    """`variants` has the form in which the model reads each code point, and `junctions` gives some clusters' masks."""

    cdef NgramSearch search
    cdef const uint32_t[::1] variants
    cdef object junctions

    def __cinit__(self, NgramSearch search not None, const uint32_t[::1] variants not None, junctions):
        self.search, self.variants, self.junctions = search, variants, junctions

    def cut(self, str text not None):
        cdef Cells clusters = self.clusters_of(text)
        cdef Buffer memory = Buffer()
        cdef uint16_t* labels = <uint16_t*>memory.reserve(clusters.tokens * sizeof(uint16_t))
        cdef const int32_t[::1] junctions
        cdef const int32_t* numbers = NULL
        if (found := self.junctions(clusters)) is not None:
            junctions = found
            numbers = checked_numbers(junctions, self.search.search.own_masks, clusters.tokens)
        self.search.label(clusters, &self.search.search.own_masks[0, 0], numbers, labels)
        return words_of(text, clusters, labels)

    cdef Cells clusters_of(self, str text):
        """Return the clusters as the model reads them."""
        cdef Cells clusters = Cells()
        cdef Py_ssize_t i
        clusters.allocate(text, len(text), 1)
        clusters.cut(Span(0, len(text)), False)
        clusters.columns, clusters.first_tokens[1] = 1, clusters.tokens
        for i in range(clusters.characters):
            if clusters.text[i] < self.variants.shape[0]:
                clusters.text[i] = self.variants[clusters.text[i]]
        return clusters


cdef list words_of(str text, Cells clusters, const uint16_t* labels):
    cdef Buffer memory = Buffer()
    cdef uint32_t* bounds = <uint32_t*>memory.reserve((clusters.tokens + 1) * sizeof(uint32_t))
    cdef Py_ssize_t i, count = 0
    bounds[0] = 0
    # Where words end cannot be predicted, so an end is written at every token, and kept if one ends there.
    for i in range(clusters.tokens):
        bounds[count + 1] = i + 1
        count += (labels[i] == E) | (labels[i] == S)
    cdef const Span* spans = clusters.spans
    return [PyUnicode_Substring(text, spans[bounds[i]].start, spans[bounds[i + 1] - 1].end) for i in range(count)]
