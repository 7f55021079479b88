"""Finds the sentences that show no case, and writes text in lower case."""

from libc.stdint cimport uint8_t, uint32_t

from shardtag.text.cells cimport Cells
from shardtag.text.unicode cimport CAPITAL, MAPPED, SMALL, Unicode, unicode_tables

import numpy as np

cdef enum:
    FEWEST_WORDS = 2  # with case; one alone, as an acronym, shows its case
    CONVINCING = 30  # small letters, after which the rest is not read
    CAPITALS_PER_SMALL = 10  # in text in capitals, which may still have "ß" or "km"

cdef const Unicode* UNICODE = unicode_tables()
cdef object LOWER = np.frombuffer((<const char*>UNICODE.lowered)[: MAPPED * sizeof(uint32_t)], np.uint32).copy()
LOWER[ord("ς")] = ord("σ")  # capitals do not tell the two apart


def lowered(Cells cells not None):
    return cells.translated(LOWER)


def cases_of(Cells words not None):
    """Return, for each sentence, whether it has both cases, and whether it is all in one."""
    cdef uint8_t[::1] is_mixed = np.empty(words.sentences, np.uint8), is_uniform = np.empty(words.sentences, np.uint8)
    cdef Py_ssize_t sentence, token, capitals, smalls, before, cased
    cdef uint32_t i
    with nogil:
        for sentence in range(words.sentences):
            capitals = smalls = cased = 0
            for token in range(words.first_tokens[sentence], words.first_tokens[sentence + 1]):
                before = capitals + smalls
                for i in range(words.spans[token].start, words.spans[token].end):
                    capitals += UNICODE.classes[words.text[i]] == CAPITAL
                    smalls += UNICODE.classes[words.text[i]] == SMALL
                cased += capitals + smalls > before
                if capitals and smalls >= CONVINCING:
                    break
            is_mixed[sentence] = capitals and capitals < CAPITALS_PER_SMALL * smalls
            is_uniform[sentence] = cased >= FEWEST_WORDS and not is_mixed[sentence]
    return is_mixed.base.view(bool), is_uniform.base.view(bool)
