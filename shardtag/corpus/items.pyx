"""Lines of `word/tag` items, to Cells of words and tags."""

from libc.stdint cimport uint32_t

from shardtag.corpus.cells cimport Cells, Span


class BadItem(Exception):
    """Its argument is the index of the token."""


def split_items(Cells items not None, Py_UCS4 separator):
    """Cut each at the last separator that leaves both sides non-empty."""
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
