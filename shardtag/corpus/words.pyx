"""From labelled grapheme clusters, or whole words, to words: as lines of text, or as tokens."""

from cpython.unicode cimport PyUnicode_4BYTE_KIND, PyUnicode_FromKindAndData
from libc.stdint cimport uint16_t, uint32_t

from shardtag.corpus.buffer cimport Buffer
from shardtag.corpus.cells cimport Cells, Span, append

import numpy as np

from shardtag.corpus.tokens import Token


cdef class WordWriter:
    """`tags[label]` is the tag of the word that the label ends, "" for no tag, or None inside a word."""

    cdef list tags
    cdef Cells endings  # what follows each label's cluster in a line of text

    def __init__(self, list tags not None):
        self.tags = tags
        self.endings = Cells.of_strings(["" if tag is None else f"/{tag} " if tag else " " for tag in tags])

    def lines(self, Cells cells not None, const uint16_t[::1] labels):
        """One line of `word/TAG` items for each sentence."""
        cells.check_in_order()
        cdef Buffer memory = Buffer()
        cdef Py_ssize_t sentence, token
        cdef Py_ssize_t room = cells.characters + cells.check_labels(labels, self.endings) + cells.sentences
        cdef uint32_t* text = <uint32_t*>memory.reserve(room * sizeof(uint32_t))
        cdef uint32_t* out = text
        with nogil:
            for sentence in range(cells.sentences):
                for token in range(cells.first_tokens[sentence], cells.first_tokens[sentence + 1]):
                    out = append(out, cells.text, cells.spans[token])
                    out = append(out, self.endings.text, self.endings.spans[labels[token]])
                if out > text and (out - 1)[0] == ord(" "):
                    out -= 1
                out[0] = ord("\n")
                out += 1
        return PyUnicode_FromKindAndData(PyUnicode_4BYTE_KIND, text, out - text)

    def words(self, Cells cells not None, const uint16_t[::1] labels):
        """Cells of the words and their tags."""
        cells.check_labels(labels, self.endings)
        cells.check_in_order()
        cdef Cells words = cells.sharing_text(cells.tokens, 1)
        cdef Py_ssize_t sentence, token, first = 0
        ends = np.array([tag is not None for tag in self.tags])[labels]
        cdef const unsigned char[::1] ending = ends
        for sentence in range(cells.sentences):
            for token in range(cells.first_tokens[sentence], cells.first_tokens[sentence + 1]):
                if ending[token]:
                    words.spans[words.tokens] = Span(cells.spans[first].start, cells.spans[token].end)
                    words.tokens += 1
                    first = token + 1
            words.first_tokens[sentence + 1] = words.tokens
        return words.with_column(Cells.of_strings([tag or "" for tag in self.tags]), np.asarray(labels)[ends])

    def tokens(self, list texts not None, Cells cells not None, const uint16_t[::1] labels):
        """The words of each of the texts that `cells` were made from."""
        cells.check_labels(labels, self.endings)
        if len(texts) != cells.sentences:
            raise ValueError("every sentence needs its text")
        cdef Py_ssize_t sentence, token, first, start, end, offset = 0
        cdef list words, result = []
        cdef str text
        new = tuple.__new__  # several times faster than Token()
        for sentence, text in enumerate(texts):
            words = []
            first = cells.first_tokens[sentence]
            for token in range(first, cells.first_tokens[sentence + 1]):
                tag = self.tags[labels[token]]
                if tag is not None:
                    start, end = cells.spans[first].start - offset, cells.spans[token].end - offset
                    words.append(new(Token, (text[start:end], tag or None, start, end, None, None, None)))
                    first = token + 1
            result.append(words)
            offset += len(text)
        return result
