"""Splits `word/tag` items into Cells of words and tags, and joins them into lines again."""

from libc.stdint cimport uint32_t
from libc.string cimport memcpy

from shardtag.text.buffer cimport Buffer
from shardtag.text.cells cimport Cells, Span, append, string_of

cdef enum:
    SHORT = 8  # characters, which a Buffer's slack has room for


class BadItem(Exception):
    """An item has no word or no tag. The argument is the index of the token."""


def split_items(Cells items not None, Py_UCS4 separator):
    """Split each item at the last separator that leaves both sides non-empty."""
    cdef Cells cells = items.pick([0, 0])
    cdef Py_ssize_t token
    cdef uint32_t start  # of the tag
    cdef Span item
    for token in range(cells.tokens):
        item = cells.spans[token]
        start = max(item.end, 1) - 1
        while start > item.start + 1 and cells.text[start - 1] != <uint32_t>separator:
            start -= 1
        if start <= item.start + 1:
            raise BadItem(token)
        cells.spans[token].end, cells.spans[cells.tokens + token].start = start - 1, start
    return cells


def join_items(Cells words not None, Cells tags not None, Py_UCS4 separator):
    """Return one line for each sentence. A word whose tag is empty stands alone."""
    words.check_aligned(tags)
    cdef Buffer memory = Buffer()
    cdef Py_ssize_t sentence, token
    cdef Py_ssize_t capacity = words.length() + tags.length() + 2 * words.tokens + words.sentences
    cdef uint32_t* text = <uint32_t*>memory.reserve(capacity * sizeof(uint32_t))
    cdef uint32_t* out = text
    with nogil:
        for sentence in range(words.sentences):
            for token in range(words.first_tokens[sentence], words.first_tokens[sentence + 1]):
                out = append_short(out, words.text, words.spans[token])
                out[0] = separator
                out += tags.spans[token].end > tags.spans[token].start
                out = append_short(out, tags.text, tags.spans[token])
                out[0] = ord(" ")
                out += token + 1 < words.first_tokens[sentence + 1]
            out[0] = ord("\n")
            out += 1
    return string_of(text, Span(0, out - text))


cdef inline uint32_t* append_short(uint32_t* out, const uint32_t* text, Span span) noexcept nogil:
    """Append a cell. Its length cannot be predicted, so a short one is copied with whatever follows it."""
    if span.end - span.start > SHORT:
        return append(out, text, span)
    memcpy(out, text + span.start, SHORT * sizeof(uint32_t))
    return out + (span.end - span.start)
