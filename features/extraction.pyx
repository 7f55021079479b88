"""Applies a template to sentences, one at a time, so that the keys never leave the cache.

Each distinct view of a cell is hashed once into an atom. A key is the hash of the atoms that a rule's macros point at,
plus a smaller hash of the rule's name. So the features of one word or pair, which neighbouring tokens look up,
lie close together in the weight store.
"""

from libc.stdint cimport int32_t, int64_t, uint64_t

from shardtag.corpus.buffer cimport Buffer
from shardtag.corpus.cells cimport Cells, Span
from shardtag.corpus.unicode cimport Unicode, unicode_tables
from shardtag.features.keys cimport combine, key_of
from shardtag.features.lexicon cimport Lexicon
from shardtag.features.source cimport Features, FeatureSource
from shardtag.features.views cimport BEGINS, REPEATS, TEXT, atom_of

from collections import Counter

import numpy as np

from shardtag.features.template import LEXICON_VIEWS, VIEWS

cdef uint64_t START = key_of("")
LOCALITY_BITS = 15  # the high bits of a key, which its rule hardly touches
MOST_NEIGHBOURS = 8  # rules whose keys lie together; any more would make every look-up there long
cdef const Unicode* UNICODE = unicode_tables()


def seeds_of(rules, str salt):
    """What each rule adds to its keys. Rules of one name have one seed."""
    seeds = {}
    neighbours = Counter()
    for rule in rules:
        if rule.name not in seeds:
            views = tuple([(macro.view, macro.size) for macro in rule.macros])
            neighbours[views] += 1
            shift = LOCALITY_BITS if neighbours[views] <= MOST_NEIGHBOURS else 0
            seeds[rule.name] = key_of(salt + rule.name) >> shift
    return [seeds[rule.name] for rule in rules]


cdef class Extractor:
    """A template in compiled form. It never changes, so threads can share it."""

    cdef const int32_t[:, ::1] views  # each is a View, a column and a size
    cdef const int32_t[::1] macro_views, macro_offsets, first_macros
    cdef const uint64_t[::1] seeds
    cdef int reach, columns, pairs
    cdef bint reads_lexicon

    def __init__(self, template, str salt=""):
        """Extractors with different salts share no keys."""
        rules = template.rules + template.pair_rules
        macros = [macro for rule in rules for macro in rule.macros]
        read = [(VIEWS.index(macro.view), macro.column, macro.size) for macro in macros]
        # The lexicon fills its three rows at once, from the first row, which is the text's.
        needed = ["x", *LEXICON_VIEWS] if template.reads_lexicon else []
        views = sorted({*read, *[(VIEWS.index(view), 0, 0) for view in needed]})
        self.reads_lexicon = template.reads_lexicon
        self.views = np.array(views, np.int32).reshape(-1, 3)
        self.macro_views = np.array([views.index(view) for view in read], np.int32)
        self.macro_offsets = np.array([macro.offset for macro in macros], np.int32)
        self.first_macros = np.cumsum([0] + [len(rule.macros) for rule in rules], dtype=np.int32)
        self.seeds = np.array(seeds_of(rules, salt), np.uint64)
        self.reach = max([abs(macro.offset) for macro in macros], default=0)
        self.columns = max([macro.column for macro in macros], default=0) + 1
        self.pairs = len(template.pair_rules)


cdef class TemplateFeatures(FeatureSource):
    """The features that a template gives a batch of sentences. Each thread needs its own."""

    cdef Extractor extractor
    cdef Cells cells
    cdef Lexicon lexicon
    cdef Buffer atom_memory, key_memory, start_memory, walk_memory, match_memory

    def __cinit__(self, Extractor extractor not None, Cells cells not None, Lexicon lexicon=None):
        if extractor.reads_lexicon:
            if lexicon is None:
                raise ValueError("the template reads a lexicon")
            self.lexicon, self.walk_memory, self.match_memory = lexicon, Buffer(), Buffer()
        if extractor.columns > cells.columns:
            raise ValueError("the template reads a column that the tokens lack")
        self.extractor, self.cells = extractor, cells
        self.sentences, self.tokens = cells.sentences, cells.tokens
        self.atom_memory, self.key_memory, self.start_memory = Buffer(), Buffer(), Buffer()

    cdef int load(self, Py_ssize_t sentence, Features* features) except -1 nogil:
        cdef Py_ssize_t t, first = self.cells.first_tokens[sentence]
        cdef Py_ssize_t length = self.cells.first_tokens[sentence + 1] - first
        cdef Py_ssize_t pairs = self.extractor.pairs, rules = self.extractor.seeds.shape[0] - pairs
        cdef uint64_t* keys = <uint64_t*>self.key_memory.reserve(length * (rules + pairs) * sizeof(uint64_t))
        cdef int64_t* starts = <int64_t*>self.start_memory.reserve((length + 1) * sizeof(int64_t))
        cdef const uint64_t* atoms = self.atoms(first, length)
        self.apply(atoms, length, 0, rules, keys)
        self.apply(atoms, length, rules, pairs, keys + length * rules)
        for t in range(length + 1):
            starts[t] = t * rules
        features[0] = Features(length, first, keys, starts, keys + length * rules, pairs, NULL)
        return 0

    cdef const uint64_t* atoms(self, Py_ssize_t first, Py_ssize_t length) except NULL nogil:
        """Hash a sentence into a row of atoms for each view, with `reach` markers beyond either end."""
        cdef Py_ssize_t view, t, reach = self.extractor.reach, views = self.extractor.views.shape[0]
        cdef uint64_t* atoms = <uint64_t*>self.atom_memory.reserve(views * (length + 2 * reach) * sizeof(uint64_t))
        cdef uint64_t* row
        cdef uint64_t* lexicon_rows[3]
        cdef const Span* spans
        cdef int kind, size
        for view in range(views):
            row = atoms + view * (length + 2 * reach) + reach
            kind, size = self.extractor.views[view, 0], self.extractor.views[view, 2]
            spans = self.cells.spans + self.extractor.views[view, 1] * self.cells.tokens + first
            if kind >= BEGINS:
                lexicon_rows[kind - BEGINS] = row
            else:
                for t in range(length):
                    row[t] = atom_of(UNICODE, self.cells.text, spans[t], TEXT if kind == REPEATS else kind, size)
            if kind == REPEATS:
                for t in reversed(range(length)):
                    row[t] = (t > 0 and row[t] == row[t - 1]) + 2 * (t > 1 and row[t] == row[t - 2])
            for t in range(1, reach + 1):
                row[-t] = combine(1, t)
                row[length - 1 + t] = combine(2, t << 8)
        if self.lexicon is not None:
            spans = self.cells.spans + first
            self.lexicon.describe(atoms + reach, spans, length, self.walk_memory, self.match_memory, lexicon_rows)
        return atoms + reach

    cdef void apply(
        self, const uint64_t* atoms, Py_ssize_t length, Py_ssize_t first_rule, Py_ssize_t rules, uint64_t* keys
    ) noexcept nogil:
        """Write each token's keys for a run of rules."""
        cdef Py_ssize_t rule, macro, t, stride = length + 2 * self.extractor.reach
        cdef const int32_t* first_macros = &self.extractor.first_macros[first_rule]
        cdef const uint64_t* row
        cdef uint64_t seed
        for rule in range(rules):
            seed = self.extractor.seeds[first_rule + rule]
            for t in range(length):
                keys[t * rules + rule] = START
            for macro in range(first_macros[rule], first_macros[rule + 1]):
                row = atoms + self.extractor.macro_views[macro] * stride + self.extractor.macro_offsets[macro]
                for t in range(length):
                    keys[t * rules + rule] = combine(keys[t * rules + rule], row[t])
            for t in range(length):
                keys[t * rules + rule] += seed

    def keys(self, Py_ssize_t sentence, bint pairs=False):
        """For each token of one sentence, the keys of its features, or of those that read a pair of labels."""
        cdef Features f
        cdef Py_ssize_t i, t
        if not 0 <= sentence < self.sentences:
            raise IndexError(sentence)
        self.load(sentence, &f)
        if pairs:
            return [[f.pair_keys[t * f.pairs + i] for i in range(f.pairs)] for t in range(f.length)]
        return [[f.keys[i] for i in range(f.starts[t], f.starts[t + 1])] for t in range(f.length)]
