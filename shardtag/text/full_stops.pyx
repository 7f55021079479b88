"""Sorts out the plain full stops of a text, which need none of the slower rules in sentence_ends.py."""

from libc.stdint cimport uint32_t

from shardtag.text.unicode cimport CAPITAL, PUNCTUATION, SMALL, Unicode, unicode_tables

cdef const Unicode* UNICODE = unicode_tables()


def find_terminators(str text not None, str terminators not None, frozenset abbreviations not None):
    """Return the offsets of the plain full stops, and those of the other terminators that end no line.

    A plain one follows an ordinary word, and a space and a capitalised word follow it.
    """
    cdef Py_ssize_t at = -1
    cdef Py_UCS4 character
    plain, others = [], []
    for character in text:
        at += 1
        if class_of(character) == PUNCTUATION and character in terminators and text[at + 1 : at + 2] != "\n":
            (plain if character == "." and is_plain(text, at, abbreviations) else others).append(at)
    return plain, others


cdef inline int class_of(Py_UCS4 character) noexcept:
    return UNICODE.classes[<uint32_t>character]


cdef bint is_plain(str text, Py_ssize_t at, frozenset abbreviations) except -1:
    cdef Py_ssize_t start = at
    if at + 2 >= len(text) or text[at + 1] != " " or class_of(text[at + 2]) != CAPITAL:
        return False
    while start and class_of(text[start - 1]) == SMALL:
        start -= 1
    # Five small letters are more than a list's marker or a word without vowels has, and a space rules out initials.
    if at - start < 2 or (at - start < 5 and (start < 2 or text[start - 1] != " " or text[start - 2].isspace())):
        return False
    start -= start and class_of(text[start - 1]) == CAPITAL
    return text[start:at].lower() not in abbreviations
