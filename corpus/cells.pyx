"""A batch of sentences as compiled code reads them: every token is a row of cells, slices of one text."""

cimport cython
from cpython.unicode cimport PyUnicode_AsUCS4
from libc.stdint cimport INT32_MAX, int32_t, uint8_t

from shardtag.corpus.unicode cimport SPACE, cluster_end, unicode_tables

import numpy as np


@cython.final
cdef class Cells:
    def __cinit__(self):
        self.text_memory, self.span_memory, self.sentence_memory = Buffer(), Buffer(), Buffer()

    cdef int allocate(self, str text, Py_ssize_t cells, Py_ssize_t sentences) except -1:
        if len(text) > INT32_MAX:
            raise ValueError("a batch holds at most 2**31 characters")
        self.text = <uint32_t*>self.text_memory.reserve(len(text) * sizeof(uint32_t))
        PyUnicode_AsUCS4(text, <Py_UCS4*>self.text, len(text), False)
        self.spans = <Span*>self.span_memory.reserve(cells * sizeof(Span))
        self.first_tokens = <int64_t*>self.sentence_memory.reserve((sentences + 1) * sizeof(int64_t))
        self.first_tokens[0] = 0
        self.sentences = sentences
        return 0

    @staticmethod
    def of_text(list texts not None):
        """Each text as a sentence of grapheme clusters, without its whitespace."""
        cdef Cells cells = Cells()
        cdef str joined = "".join(texts)
        cdef const uint8_t* breaks = unicode_tables().breaks
        cdef Py_ssize_t sentence, start = 0, end = 0, stop
        cells.allocate(joined, len(joined), len(texts))
        cells.columns = 1
        for sentence in range(cells.sentences):
            end += len(<str>texts[sentence])
            while start < end:
                if breaks[cells.text[start]] == SPACE:
                    start += 1
                    continue
                stop = cluster_end(cells.text, start, end)
                cells.spans[cells.tokens] = Span(start, stop)
                cells.tokens += 1
                start = stop
            cells.first_tokens[sentence + 1] = cells.tokens
        return cells

    @staticmethod
    def of_lengths(str text not None, const uint32_t[::1] lengths, const uint32_t[::1] sizes, int columns):
        """Cells that follow each other in `text`, column by column, in sentences of `sizes` tokens."""
        cdef Cells cells = Cells()
        cdef Py_ssize_t i, start = 0
        cells.allocate(text, lengths.shape[0], sizes.shape[0])
        cells.columns = columns
        for i in range(sizes.shape[0]):
            cells.tokens += sizes[i]
            cells.first_tokens[i + 1] = cells.tokens
        for i in range(lengths.shape[0]):
            cells.spans[i] = Span(start, start + lengths[i])
            start += lengths[i]
        if start != len(text) or columns < 1 or cells.tokens * columns != lengths.shape[0]:
            raise ValueError("the cells do not add up to the text")
        return cells

    def lengths(self):
        """The number of characters in each cell."""
        cdef Py_ssize_t i
        result = np.empty(self.tokens * self.columns, np.uint32)
        cdef uint32_t[::1] lengths = result
        for i in range(lengths.shape[0]):
            lengths[i] = self.spans[i].end - self.spans[i].start
        return result

    def sizes(self):
        """The number of tokens in each sentence."""
        return np.diff(np.asarray(<int64_t[:self.sentences + 1]>self.first_tokens)).astype(np.uint32)

    def gaps(self):
        """1 for each token that does not touch the one before it, else 0."""
        cdef Py_ssize_t i
        result = np.zeros(self.tokens, np.int32)
        cdef int32_t[::1] gaps = result
        for i in range(1, self.tokens):
            gaps[i] = self.spans[i].start != self.spans[i - 1].end
        return result
