"""Counts the words of the training data, and finds them in a sentence. Stored models depend on every constant here.

A lexicon's table is a trie of hashes. A word's key has a count for each of its kinds (tags) in each fold of the corpus,
and under label 0 the number of longer words that start with it. In training, a sentence sees only the other
folds: if it found all its own words, the model would trust the lexicon far more than new text deserves.
"""

cimport cython
from libc.stdint cimport int64_t, uint16_t
from libc.string cimport memset

from shardtag.corpus.cells cimport Cells
from shardtag.corpus.unicode cimport Unicode, unicode_tables
from shardtag.features.base cimport Row
from shardtag.features.keys cimport combine, key_of
from shardtag.features.tally cimport Tally
from shardtag.features.views cimport TEXT, atom_of

import numpy as np

from shardtag.features.table import Table

cdef enum:
    FOLDS = 6  # times the most kinds, this must fit a 16-bit label
    ROOT = 7  # the key of the empty word
    LENGTH_CAP = 5  # features see longer words as this long
    MOST_CLUSTERS = 12  # longer words are not found

LEXICON_FOLDS = FOLDS
cdef const Unicode* UNICODE = unicode_tables()

# The walks down the trie that are still going, one from each start.
cdef struct Walk:
    uint64_t* keys
    Row* rows
    uint32_t* starts


cdef inline int fold_of(const uint64_t* atoms, Py_ssize_t length) noexcept nogil:
    """A sentence's fold follows from its text, so that copies of a sentence share a fold."""
    cdef uint64_t key = ROOT
    cdef Py_ssize_t i
    for i in range(length):
        key = combine(key, atoms[i])
    return (key >> 32) % FOLDS


cdef const uint64_t* text_atoms(Cells cells, Py_ssize_t sentence, Buffer memory) except NULL nogil:
    cdef Py_ssize_t i, first = cells.first_tokens[sentence], length = cells.first_tokens[sentence + 1] - first
    cdef uint64_t* atoms = <uint64_t*>memory.reserve(length * sizeof(uint64_t))
    for i in range(length):
        atoms[i] = atom_of(UNICODE, cells.text, cells.spans[first + i], TEXT, 0)
    return atoms


def count_lexicon(Cells cells not None, const int32_t[::1] kinds, Tally counts not None, int longest=MOST_CLUSTERS):
    """Enter the words of sentences of grapheme clusters. A word's last cluster has its kind, and the others -1."""
    if kinds.shape[0] != cells.tokens or np.max(kinds, initial=0) * FOLDS + FOLDS > 0xFFFF:
        raise ValueError("every token needs one kind")
    cdef Buffer memory = Buffer()
    cdef Py_ssize_t sentence, i, first, length, size
    cdef const uint64_t* atoms
    cdef uint64_t key
    cdef int fold
    with nogil:
        for sentence in range(cells.sentences):
            first = cells.first_tokens[sentence]
            length = cells.first_tokens[sentence + 1] - first
            atoms = text_atoms(cells, sentence, memory)
            fold = fold_of(atoms, length)
            key, size = ROOT, 0
            for i in range(length):
                key, size = combine(key, atoms[i]), size + 1
                if kinds[first + i] >= 0:
                    counts.add(key, 1 + kinds[first + i] * FOLDS + fold, 1, 0)
                    key, size = ROOT, 0
                elif 1 < size < longest:
                    counts.add(key, 0, 1, 0)


def word_keys(Cells words not None):
    """The key of each sentence of grapheme clusters, taken as one word."""
    cdef Buffer memory = Buffer()
    cdef Py_ssize_t sentence, i
    cdef const uint64_t* atoms
    cdef uint64_t[::1] keys = np.full(words.sentences, ROOT, np.uint64)
    for sentence in range(words.sentences):
        atoms = text_atoms(words, sentence, memory)
        for i in range(words.first_tokens[sentence + 1] - words.first_tokens[sentence]):
            keys[sentence] = combine(keys[sentence], atoms[i])
    return keys.base


cdef int32_t commonest_kind(const uint16_t* labels, const int32_t* counts, int size, int skipped_fold) noexcept:
    """The kind with the highest count in one row, or -1."""
    cdef int i, kind, last = -1, best = -1
    cdef int64_t total = 0, most = 0
    for i in range(size):
        if labels[i] and (labels[i] - 1) % FOLDS != skipped_fold:
            kind = (labels[i] - 1) // FOLDS
            total = counts[i] + total * (kind == last)
            last = kind
            if total > most:
                most, best = total, kind
    return best


@cython.final
cdef class Lexicon:
    """A trie of words, each with its commonest kind. It never changes, so threads can share it."""

    def __cinit__(self, table, list kinds not None, bint held_out=False, int longest=MOST_CLUSTERS):
        cdef const uint16_t[::1] sizes = table.sizes, labels = table.labels
        cdef const int32_t[::1] counts = table["count"]
        cdef Py_ssize_t row, first = 0, rows = sizes.shape[0]
        cdef int kind, fold, folds = FOLDS if held_out else 1
        if table.labels.max(initial=0) > len(kinds) * FOLDS:
            raise ValueError("a word's kind is out of range")
        # For each fold: twice the number of the word's kind from 1, plus 1 if longer words may follow.
        entries = np.empty(rows * folds, np.int32)
        cdef int32_t[::1] values = entries
        for row in range(rows):
            for fold in range(folds):
                kind = commonest_kind(&labels[first], &counts[first], sizes[row], fold if held_out else -1)
                values[row * folds + fold] = 2 * (kind + 1) + (labels[first] == 0)
            first += sizes[row]
        every_fold = np.tile(np.arange(folds, dtype=np.uint16), rows)
        self.entries = Store(Table(table.keys, np.full(rows, folds, np.uint16), every_fold, {"weight": entries}), folds)
        self.held_out, self.longest = held_out, longest
        self.kind_atoms = np.array([key_of(name) for name in kinds], np.uint64)

    def matches(self, Cells cells not None):
        """The words in sentences of grapheme clusters: each one's first token in the batch, its length and its kind."""
        cdef Buffer atoms = Buffer(), scratch = Buffer(), found = Buffer()
        cdef Py_ssize_t sentence, i, first, length, count
        cdef Match match
        result = []
        for sentence in range(cells.sentences):
            first = cells.first_tokens[sentence]
            length = cells.first_tokens[sentence + 1] - first
            count = self.match(text_atoms(cells, sentence, atoms), cells.spans + first, length, scratch, found)
            for i in range(count):
                match = (<Match*>found.data)[i]
                result.append((first + match.start, match.length, match.kind))
        return result

    cdef Py_ssize_t match(
        self, const uint64_t* atoms, const Span* spans, Py_ssize_t length, Buffer scratch, Buffer found
    ) except -1 nogil:
        """Put the words of two clusters or more in `found`, shortest first, and count them. None spans whitespace."""
        cdef Walk walk
        walk.keys = <uint64_t*>scratch.reserve(length * (sizeof(uint64_t) + sizeof(Row) + sizeof(uint32_t)))
        walk.rows = <Row*>(walk.keys + length)
        walk.starts = <uint32_t*>(walk.rows + length)
        cdef Py_ssize_t i, last, size, kept, walking = length, count = 0
        cdef int value, fold = fold_of(atoms, length) if self.held_out else 0
        cdef Match* matches
        for i in range(length):
            walk.keys[i], walk.starts[i] = combine(ROOT, atoms[i]), i
        # All starts advance together, so that their cache misses overlap.
        for size in range(2, self.longest + 1):
            kept = 0
            for i in range(walking):
                last = walk.starts[i] + size - 1
                if last < length and spans[last].start == spans[last - 1].end:
                    walk.keys[kept], walk.starts[kept] = combine(walk.keys[i], atoms[last]), walk.starts[i]
                    kept += 1
            if not kept:
                break
            self.entries.find(walk.keys, kept, walk.rows)
            matches = <Match*>found.grow((count + kept) * sizeof(Match), count * sizeof(Match))
            walking = 0
            for i in range(kept):
                value = self.entries.entry_of(walk.rows[i], fold)
                matches[count] = Match(walk.starts[i], size, (value >> 1) - 1)
                count += value > 1
                walk.keys[walking], walk.starts[walking] = walk.keys[i], walk.starts[i]
                walking += value & 1
        return count

    cdef int describe(
        self, const uint64_t* atoms, const Span* spans, Py_ssize_t length, Buffer scratch, Buffer found, uint64_t** rows
    ) except -1 nogil:
        """Write three rows of atoms: of the longest word that begins at each token, ends there, and has it inside."""
        cdef Py_ssize_t i, token, count = self.match(atoms, spans, length, scratch, found)
        cdef const Match* matches = <Match*>found.data
        cdef uint64_t atom
        for i in range(3):
            memset(rows[i], 0, length * sizeof(uint64_t))
        for i in range(count):
            atom = self.kind_atoms[matches[i].kind] + min(<int>matches[i].length, LENGTH_CAP)
            rows[0][matches[i].start] = rows[1][matches[i].start + matches[i].length - 1] = atom
            for token in range(matches[i].start + 1, matches[i].start + matches[i].length - 1):
                rows[2][token] = atom
        return 0
