# What a template's macros read of a cell, as a hash. Width is always folded. Stored models depend on all of it.

from libc.stdint cimport uint32_t, uint64_t

from shardtag.corpus.cells cimport Span
from shardtag.corpus.unicode cimport MARK, PUNCTUATION, SYMBOL, Unicode, mapped
from shardtag.features.keys cimport absorb

cdef enum View:
    TEXT, LOWER, PREFIX, SUFFIX, SHAPE, CLASS


cdef inline uint64_t atom_of(
    const Unicode* unicode, const uint32_t* text, Span span, int view, uint32_t size
) noexcept nogil:
    cdef uint64_t state = 0
    cdef uint32_t i
    if view == TEXT:
        for i in range(span.start, span.end):
            state = absorb(state, mapped(unicode.folded, text[i]))
        return state
    if view == SHAPE:
        return shape_of(unicode, text, span, size)
    if view == CLASS:
        return absorb(0, unicode.classes[text[span.start]]) if span.start < span.end else 0
    if view == PREFIX and span.end - span.start > size:
        span.end = span.start + size
    elif view == SUFFIX and span.end - span.start > size:
        span.start = span.end - size
    for i in range(span.start, span.end):
        state = absorb(state, mapped(unicode.lowered, mapped(unicode.folded, text[i])))
    return state


cdef inline uint64_t shape_of(const Unicode* unicode, const uint32_t* text, Span span, uint32_t longest) noexcept nogil:
    """The classes of the characters, with punctuation and symbols as themselves, and runs cut to `longest`."""
    cdef uint64_t state = 0
    cdef uint32_t i, kind, last = 0, run = 0
    for i in range(span.start, span.end):
        kind = unicode.classes[text[i]]
        if kind == MARK:
            continue
        if kind == PUNCTUATION or kind == SYMBOL:
            kind = mapped(unicode.folded, text[i])
        run = run + 1 if kind == last else 1
        last = kind
        if run <= longest:
            state = absorb(state, kind)
    return state
