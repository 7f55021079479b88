"""Cuts plain text into words in one compiled call: a string into a list, or lines into their output.

Text is plain if folding has nothing to look at in it, and it is short enough to be searched whole. Its words are those
that the pipeline finds. What is not plain is left to the pipeline.
"""

cimport cython
from cpython.unicode cimport PyUnicode_Substring
from libc.stdint cimport int32_t, uint8_t, uint16_t, uint32_t

from shardtag.text.buffer cimport Buffer
from shardtag.text.cells cimport Cells, Span
from shardtag.text.encoding cimport put_character
from shardtag.text.folding.scanner cimport Scanner
from shardtag.decoding.chains.boundaries cimport E, S, NgramSearch, checked_numbers

from shardtag.components.sequence.windows import LONGEST_WHOLE

cdef extern from "Python.h" nogil:
    int PyUnicode_KIND(str text)
    void* PyUnicode_DATA(str text)
    uint32_t PyUnicode_READ(int kind, const void* data, Py_ssize_t index)

cdef enum:
    MOST_BYTES = 5  # of output for a character: its UTF-8 and a space

cdef struct Line:
    Span span
    bint is_plain
    Py_ssize_t written  # bytes of output, up to its end

cdef Py_ssize_t LONGEST = LONGEST_WHOLE


@cython.final
cdef class Cutter:
    """Threads can share it.

    `variants` has the form in which the model reads each code point, and `junctions` gives the masks of such clusters.
    """

    cdef NgramSearch search
    cdef Scanner scanner
    cdef const uint32_t[::1] variants
    cdef object junctions
    cdef Cells spare  # the last call's, whose memory the next one takes over

    def __cinit__(self, NgramSearch search not None, Scanner scanner, const uint32_t[::1] variants not None, junctions):
        self.search, self.scanner, self.variants, self.junctions = search, scanner, variants, junctions

    def cut(self, str text not None):
        """Return a text's words, or None if it is not plain."""
        if len(text) > LONGEST:
            return None
        cdef Cells clusters = Cells() if self.spare is None else self.spare
        self.spare = None
        clusters.allocate(text, len(text), 1)
        clusters.columns, clusters.tokens = 1, 0
        if not self.add_sentence(clusters, 0, Span(0, len(text))):
            return None
        cdef Buffer memory = Buffer()
        cdef uint32_t* bounds = <uint32_t*>memory.reserve((clusters.tokens + 1) * (sizeof(uint32_t) + sizeof(uint16_t)))
        cdef uint16_t* labels = <uint16_t*>(bounds + clusters.tokens + 1)
        self.label(clusters, labels)
        words = words_of(text, clusters, labels, bounds)
        self.spare = clusters
        return words

    def cut_lines(self, str text not None):
        """Put spaces between the words of some lines, each of which ends in a line feed.

        Return the lines that are not plain, and the UTF-8 of those before the first of them, and after each.
        """
        cdef Cells clusters = Cells()
        cdef Buffer line_memory = Buffer(), label_memory = Buffer(), out_memory = Buffer()
        clusters.allocate(text, len(text), text.count("\n"))
        clusters.columns = 1
        cdef Line* lines = <Line*>line_memory.reserve(clusters.sentences * sizeof(Line))
        cdef uint16_t* labels = <uint16_t*>label_memory.reserve(len(text) * sizeof(uint16_t))
        cdef char* out = <char*>out_memory.reserve(len(text) * MOST_BYTES)
        cdef int kind = PyUnicode_KIND(text)
        cdef const void* typed = PyUnicode_DATA(text)
        cdef Py_ssize_t i, start = 0, end = 0
        with nogil:
            self.add_lines(clusters, lines)
        self.label(clusters, labels)
        with nogil:
            for i in range(clusters.sentences):
                if lines[i].is_plain:
                    end = write_line(<uint8_t*>out + end, kind, typed, clusters, i, labels) - <uint8_t*>out
                lines[i].written = end
        others, pieces = [], []
        for i in range(clusters.sentences):
            if not lines[i].is_plain:
                others.append(PyUnicode_Substring(text, lines[i].span.start, lines[i].span.end))
                pieces.append(out[start:lines[i].written])
                start = lines[i].written
        return others, [*pieces, out[start:end]]

    cdef void add_lines(self, Cells clusters, Line* lines) noexcept nogil:
        cdef const uint32_t* text = clusters.text
        cdef Py_ssize_t i
        cdef uint32_t start = 0, end
        cdef bint has_surrogate  # which UTF-8 cannot hold
        for i in range(clusters.sentences):
            end, has_surrogate = start, False
            while text[end] != ord("\n"):
                has_surrogate |= text[end] >> 11 == 0xD800 >> 11
                end += 1
            clusters.first_tokens[i + 1] = clusters.tokens
            lines[i].span = Span(start, end)
            lines[i].is_plain = not has_surrogate and self.add_sentence(clusters, i, lines[i].span)
            start = end + 1

    cdef bint add_sentence(self, Cells clusters, Py_ssize_t number, Span span) noexcept nogil:
        """Add the clusters of a slice as the model reads them, if it is plain, and say whether it is."""
        cdef uint32_t* text = clusters.text
        cdef const uint32_t* variants = &self.variants[0]
        cdef size_t i, size = self.variants.shape[0]
        if span.end - span.start > LONGEST or (self.scanner is not None and self.scanner.flags_in(text, span)):
            return False
        clusters.cut(span, False)
        clusters.first_tokens[number + 1] = clusters.tokens
        for i in range(span.start, span.end):
            if text[i] < size:
                text[i] = variants[text[i]]
        return True

    cdef int label(self, Cells clusters, uint16_t* labels) except -1:
        cdef const int32_t[::1] junctions
        cdef const int32_t* numbers = NULL
        if (found := self.junctions(clusters)) is not None:
            junctions = found
            numbers = checked_numbers(junctions, self.search.search.own_masks, clusters.tokens)
        return self.search.label(clusters, &self.search.search.own_masks[0, 0], numbers, labels)


cdef inline bint ends_word(uint16_t label) noexcept nogil:
    return (label == E) | (label == S)


cdef list words_of(str text, Cells clusters, const uint16_t* labels, uint32_t* bounds):
    cdef const Span* spans = clusters.spans
    cdef Py_ssize_t i, count = 0
    bounds[0] = 0
    # Where words end cannot be predicted, so an end is written at every token, and kept if one ends there.
    for i in range(clusters.tokens):
        bounds[count + 1] = i + 1
        count += ends_word(labels[i])
    cdef list words = [None] * count
    for i in range(count):
        words[i] = PyUnicode_Substring(text, spans[bounds[i]].start, spans[bounds[i + 1] - 1].end)
    return words


cdef uint8_t* write_line(
    uint8_t* out, int kind, const void* typed, Cells clusters, Py_ssize_t sentence, const uint16_t* labels
) noexcept nogil:
    """Write a sentence's words from the data of the string that was typed, and return where they end."""
    cdef Py_ssize_t token, first = clusters.first_tokens[sentence], end = clusters.first_tokens[sentence + 1]
    cdef const Span* spans = clusters.spans
    cdef uint32_t i
    for token in range(first, end):
        for i in range(spans[token].start, spans[token].end):
            out = put_character(out, PyUnicode_READ(kind, typed, i))
        out[0] = ord(" ")
        out += ends_word(labels[token])
    out -= first < end
    out[0] = ord("\n")
    return out + 1
