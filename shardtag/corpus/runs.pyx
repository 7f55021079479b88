"""Runs that are one word in any text without spaces: Latin words, numbers, addresses and emoji.

A run is cut from its neighbours and never inside, unless the training corpus does otherwise at such a junction. The
junctions at which it does are its conventions, and there the model decides. Stored models depend on their names.
"""

cimport cython
from libc.stdint cimport int32_t, uint8_t, uint32_t

from shardtag.corpus.cells cimport Cells, Span
from shardtag.corpus.unicode cimport CAPITAL, DIGIT, PICTOGRAPH, REGIONAL, SMALL, Unicode, mapped, unicode_tables

from collections import Counter

cpdef enum Junction:
    FREE, CUT, JOINED  # a token's, with the one before it

cdef enum Kind:
    NO_RUN, NUMBER, LATIN, ADDRESS, EMOJI

cdef enum:
    LONGEST_MAILBOX = 64  # the part of an e-mail address before its @
    LONGEST_NAMED = 20  # tokens of a run that has conventions of its own
    FEWEST_CUTS = 5  # that make a convention inside runs

cdef const Unicode* UNICODE = unicode_tables()

# Some tokens with no whitespace between them.
cdef struct Stretch:
    const uint32_t* text
    const Span* spans
    Py_ssize_t first, end

cdef struct Run:
    Kind kind
    Py_ssize_t first, end


cdef inline Py_UCS4 typed(Stretch s, Py_ssize_t token) noexcept:
    return s.text[s.spans[token].start] if s.first <= token < s.end else 0


cdef inline Py_UCS4 plain(Stretch s, Py_ssize_t token) noexcept:
    return mapped(UNICODE.folded, typed(s, token))


cdef inline Kind kind_at(Stretch s, Py_ssize_t token) noexcept:
    cdef uint32_t character = typed(s, token)
    cdef int kind = UNICODE.classes[character]
    if UNICODE.breaks[character] in (PICTOGRAPH, REGIONAL):
        return EMOJI
    if kind == DIGIT:
        return EMOJI if s.text[s.spans[token].end - 1] == 0x20E3 else NUMBER  # a keycap
    return LATIN if kind in (CAPITAL, SMALL) else NO_RUN


cdef inline bint is_alphanumeric(Stretch s, Py_ssize_t token) noexcept:
    return kind_at(s, token) in (NUMBER, LATIN)


cdef bint connects(Stretch s, Py_ssize_t token) noexcept:
    """Whether a token after a letter or a digit joins that to the next one."""
    cdef bint digits = kind_at(s, token - 1) == NUMBER and kind_at(s, token + 1) == NUMBER
    if not is_alphanumeric(s, token + 1):
        return False
    if typed(s, token) == ",":  # thousands
        return digits and kind_at(s, token + 2) == kind_at(s, token + 3) == NUMBER != kind_at(s, token + 4)
    return plain(s, token) == "." or (plain(s, token) == ":" if digits else plain(s, token) in "-_'’&")


cdef Py_ssize_t word_end(Stretch s, Py_ssize_t token) noexcept:
    while is_alphanumeric(s, token) or connects(s, token):
        token += 1
    return token


cdef bint has(Stretch s, Py_ssize_t first, Py_ssize_t end, Py_UCS4 character) noexcept:
    cdef Py_ssize_t token
    for token in range(first, end):
        if typed(s, token) == character:
            return True
    return False


cdef Py_ssize_t mail_end(Stretch s, Py_ssize_t first) noexcept:
    """Where an e-mail address that starts here ends, or 0."""
    cdef Py_ssize_t at = first, end
    while at - first < LONGEST_MAILBOX and (is_alphanumeric(s, at) or typed(s, at) in "._%+-"):
        at += 1
    if typed(s, at) != "@" or not is_alphanumeric(s, at + 1):
        return 0
    end = at + 1
    while is_alphanumeric(s, end) or (typed(s, end) in ".-" and is_alphanumeric(s, end + 1)):
        end += 1
    return end if has(s, at, end, ".") else 0


cdef Py_ssize_t link_end(Stretch s, Py_ssize_t first, Py_ssize_t end) noexcept:
    """Where a web address that starts with this word ends, or 0."""
    cdef bint is_scheme = typed(s, end) == ":" and typed(s, end + 1) == typed(s, end + 2) == "/"
    cdef bint goes_on = typed(s, end) in "/:?#" and is_alphanumeric(s, end + 1)
    if kind_at(s, end - 1) != LATIN or not (is_scheme or (goes_on and has(s, first, end, "."))):
        return 0
    while "!" <= typed(s, end) <= "~" and typed(s, end) not in '"<>()[]{}|\\^`':
        end += 1
    while typed(s, end - 1) in ".,;:!?'":  # these belong to the sentence
        end -= 1
    return end


cdef Run run_at(Stretch s, Py_ssize_t first) noexcept:
    if kind_at(s, first) == EMOJI:
        return Run(EMOJI, first, first + 1)
    cdef Py_ssize_t token, end = word_end(s, first)
    cdef Py_ssize_t address_end = mail_end(s, first) or link_end(s, first, end)
    if address_end:
        return Run(ADDRESS, first, address_end)
    if end == first + 1 and kind_at(s, first) == LATIN:  # C++ and C#
        end += 2 if typed(s, end) == typed(s, end + 1) == "+" else typed(s, end) == "#" and typed(s, first) in "CF"
    for token in range(first, end):
        if kind_at(s, token) == LATIN:
            return Run(LATIN, first, end)
    return Run(NUMBER, first, end)


cdef str inner_name(Stretch s, Run run, Py_ssize_t token):
    """The junction before a token, such as "inside aa" between letters or "inside 0." before a decimal point."""
    if run.kind == ADDRESS:
        return "inside an address"
    return f"inside {shape_at(s, token - 1)}{shape_at(s, token)}"


cdef inline Py_UCS4 shape_at(Stretch s, Py_ssize_t token) noexcept:
    cdef Kind kind = kind_at(s, token)
    return "0" if kind == NUMBER else "a" if kind == LATIN else plain(s, token)


cdef str edge_name(Stretch s, Run run, Py_ssize_t token):
    """The junction at the start or the end, such as "0 年" or "BP 机". All numbers are alike."""
    cdef Py_ssize_t at, end = min(run.end, run.first + LONGEST_NAMED)
    name = "0" if run.kind == NUMBER else "".join([plain(s, at) for at in range(run.first, end)])
    return f"{shape_at(s, token - 1)} {name}" if token == run.first else f"{name} {shape_at(s, token)}"


@cython.final
cdef class Runs:
    """The runs in sentences of grapheme clusters, one after another."""

    cdef Cells cells
    cdef Py_ssize_t sentence
    cdef Stretch stretch
    cdef Run run

    def __cinit__(self, Cells cells not None):
        self.cells, self.stretch = cells, Stretch(cells.text, cells.spans, 0, 0)

    cdef bint advance(self) noexcept:
        cdef Py_ssize_t token = self.run.end
        while token < self.cells.tokens:
            if token == self.stretch.end:
                self.next_stretch()
            if kind_at(self.stretch, token) != NO_RUN:
                self.run = run_at(self.stretch, token)
                return True
            token += 1
        return False

    cdef void next_stretch(self) noexcept:
        cdef Py_ssize_t first = self.stretch.end, end = first + 1
        while self.cells.first_tokens[self.sentence] <= first:
            self.sentence += 1
        cdef Py_ssize_t limit = self.cells.first_tokens[self.sentence]
        while end < limit and self.cells.spans[end].start == self.cells.spans[end - 1].end:
            end += 1
        self.stretch.first, self.stretch.end = first, end

    cdef bint has_neighbour(self, Py_ssize_t edge) noexcept:
        return self.stretch.first < edge < self.stretch.end


def count_junctions(Cells clusters not None, const uint8_t[::1] starts_word):
    """How often words are cut and joined at each junction. Cuts at the edges of runs are not counted."""
    cdef Runs runs = Runs(clusters)
    cdef Py_ssize_t token
    if starts_word.shape[0] != clusters.tokens:
        raise ValueError("every token needs one truth value")
    counts = Counter()
    while runs.advance():
        for token in range(runs.run.first + 1, runs.run.end):
            counts["cut" if starts_word[token] else "joined", inner_name(runs.stretch, runs.run, token)] += 1
        for token in (runs.run.first, runs.run.end):
            if runs.has_neighbour(token) and not starts_word[token]:
                counts["fused", edge_name(runs.stretch, runs.run, token)] += 1
    return counts


def conventions_of(counts):
    """The edges that the corpus ever fuses, and the inner junctions that it mostly cuts."""
    fused = [name for kind, name in counts if kind == "fused"]
    cut = [name for kind, name in counts if kind == "cut" and counts[kind, name] >= FEWEST_CUTS]
    return sorted(fused + [name for name in cut if counts["cut", name] > counts["joined", name]])


@cython.final
cdef class RunRules:
    """A corpus's conventions, for new text. It never changes, so threads can share it."""

    cdef frozenset conventions
    cdef bint cuts_inside, joins

    def __cinit__(self, conventions, bint joins):
        """`joins` says whether the model has words of several clusters at all."""
        self.conventions, self.joins = frozenset(conventions), joins
        self.cuts_inside = any([name.startswith("inside ") for name in self.conventions])

    def junctions(self, Cells clusters not None):
        """The Junction of each token, where whitespace is a cut too, or None if all are free."""
        cdef Runs runs = Runs(clusters)
        cdef bint found = runs.advance()
        if not found and clusters.tokens == clusters.characters:
            return None
        result = clusters.gaps()
        cdef int32_t[::1] junctions = result
        cdef Py_ssize_t token
        while found:
            for token in range(runs.run.first + 1, runs.run.end * self.joins):
                if not (self.cuts_inside and inner_name(runs.stretch, runs.run, token) in self.conventions):
                    junctions[token] = JOINED
            for token in (runs.run.first, runs.run.end):
                if runs.has_neighbour(token) and edge_name(runs.stretch, runs.run, token) not in self.conventions:
                    junctions[token] = CUT
            found = runs.advance()
        return result
