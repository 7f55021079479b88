"""A batch of sentences as compiled code reads them: every token is a row of cells, slices of one text."""

cimport cython
from cpython.unicode cimport PyUnicode_4BYTE_KIND, PyUnicode_AsUCS4, PyUnicode_FromKindAndData
from libc.stdint cimport INT32_MAX, int32_t, uint8_t
from libc.string cimport memcpy

from shardtag.corpus.unicode cimport SPACE, cluster_end, unicode_tables

import numpy as np


cdef inline str string_of(const uint32_t* text, Span span):
    return PyUnicode_FromKindAndData(PyUnicode_4BYTE_KIND, text + span.start, span.end - span.start)


@cython.final
cdef class Cells:
    def __cinit__(self):
        self.text_memory, self.span_memory, self.sentence_memory = Buffer(), Buffer(), Buffer()

    cdef int allocate(self, str text, Py_ssize_t cells, Py_ssize_t sentences) except -1:
        if len(text) > INT32_MAX:
            raise ValueError("a batch holds at most 2**31 characters")
        self.text = <uint32_t*>self.text_memory.reserve(len(text) * sizeof(uint32_t))
        PyUnicode_AsUCS4(text, <Py_UCS4*>self.text, len(text), False)
        self.characters = len(text)
        return self.reserve(cells, sentences)

    cdef int reserve(self, Py_ssize_t cells, Py_ssize_t sentences) except -1:
        self.spans = <Span*>self.span_memory.reserve(cells * sizeof(Span))
        self.first_tokens = <int64_t*>self.sentence_memory.reserve((sentences + 1) * sizeof(int64_t))
        self.first_tokens[0] = 0
        self.sentences = sentences
        return 0

    cdef Py_ssize_t check_labels(self, const uint16_t[::1] labels, Cells names) except -1:
        """Check that each token's label numbers one of `names`, and return the length of them all."""
        cdef Py_ssize_t i, length = 0
        if labels.shape[0] != self.tokens or names is None:
            raise ValueError("every token needs one label")
        for i in range(self.tokens):
            if labels[i] >= names.tokens:
                raise ValueError("a label is out of range")
            length += names.spans[labels[i]].end - names.spans[labels[i]].start
        return length

    @staticmethod
    def of_text(list texts not None, bint words=False):
        """Each text as a sentence of grapheme clusters, or of `words`, without its whitespace."""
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
                stop = start + 1 if words else cluster_end(cells.text, start, end)
                while words and stop < end and breaks[cells.text[stop]] != SPACE:
                    stop += 1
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

    @staticmethod
    def of_strings(list strings not None):
        """One sentence of one column."""
        lengths = np.fromiter(map(len, strings), np.uint32, len(strings))
        return Cells.of_lengths("".join(strings), lengths, np.array([len(strings)], np.uint32), 1)

    def column(self, Py_ssize_t column):
        """A list of strings for each sentence."""
        if not 0 <= column < self.columns:
            raise IndexError(column)
        cdef const Span* spans = self.spans + column * self.tokens
        cdef Py_ssize_t s, t
        return [
            [string_of(self.text, spans[t]) for t in range(self.first_tokens[s], self.first_tokens[s + 1])]
            for s in range(self.sentences)
        ]

    def pick(self, list columns not None):
        """A copy with only these columns."""
        cdef Cells cells = Cells()
        cdef Py_ssize_t i, column
        cells.reserve(self.tokens * len(columns), self.sentences)
        cells.text_memory, cells.text, cells.characters = self.text_memory, self.text, self.characters
        cells.tokens, cells.columns = self.tokens, len(columns)
        memcpy(cells.first_tokens, self.first_tokens, (self.sentences + 1) * sizeof(int64_t))
        for i, column in enumerate(columns):
            if not 0 <= column < self.columns:
                raise IndexError(column)
            memcpy(cells.spans + i * self.tokens, self.spans + column * self.tokens, self.tokens * sizeof(Span))
        return cells

    def where(self, const unsigned char[::1] keep):
        """A copy with only the sentences for which `keep` is true."""
        cdef Cells cells = self.pick(list(range(self.columns)))
        cdef Py_ssize_t sentence, token, column, kept = 0
        if keep.shape[0] != self.sentences:
            raise ValueError("every sentence needs one truth value")
        for column in range(self.columns):
            cells.sentences = cells.tokens = 0
            for sentence in range(self.sentences):
                if keep[sentence]:
                    for token in range(self.first_tokens[sentence], self.first_tokens[sentence + 1]):
                        cells.spans[kept] = self.spans[column * self.tokens + token]
                        kept += 1
                        cells.tokens += 1
                    cells.sentences += 1
                    cells.first_tokens[cells.sentences] = cells.tokens
        return cells

    def with_column(self, Cells names, const uint16_t[::1] labels):
        """A copy with one more column, in which each token has the name that its label numbers."""
        cdef Cells cells = Cells()
        cdef Py_ssize_t token, before = self.columns * self.tokens
        cdef Span name
        self.check_labels(labels, names)
        text = string_of(self.text, Span(0, self.characters)) + string_of(names.text, Span(0, names.characters))
        cells.allocate(text, before + self.tokens, self.sentences)
        cells.tokens, cells.columns = self.tokens, self.columns + 1
        memcpy(cells.first_tokens, self.first_tokens, (self.sentences + 1) * sizeof(int64_t))
        memcpy(cells.spans, self.spans, before * sizeof(Span))
        for token in range(self.tokens):
            name = names.spans[labels[token]]
            cells.spans[before + token] = Span(self.characters + name.start, self.characters + name.end)
        return cells

    def lines(self):
        """For each token, the index of the line of the text that it is on."""
        cdef Py_ssize_t token, i = 0, line = 0
        result = np.empty(self.tokens, np.int64)
        cdef int64_t[::1] lines = result
        for token in range(self.tokens):
            while i < self.spans[token].start:
                line += self.text[i] == ord("\n")
                i += 1
            lines[token] = line
        return result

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
