cimport cython
from libc.stdint cimport uint8_t, uint32_t, uint64_t

from shardtag.text.buffer cimport Buffer
from shardtag.features.bloom_filter cimport BloomFilter
from shardtag.features.lists.gazetteer cimport Sentence
from shardtag.features.templates.lexicon cimport Lexicon
from shardtag.features.weights.frozen cimport Frozen, Packed

cdef enum:
    REACH = 2  # of a macro, in tokens
    MOST_MACROS = 6  # of a rule
    MOST_RULES = 32  # of each kind

cdef struct Macro:
    int view, offset

cdef struct Rule:
    uint64_t seed
    int size
    Macro[MOST_MACROS] macros
    int row  # the number of its part, or of its row in a window

cdef struct Rules:
    int count
    Rule[MOST_RULES] each

# Some rows of a unigram's entry, for the token that has it at `offset`. The code that `selector` reads chooses one.
cdef struct Part:
    int offset
    Macro selector

cdef struct Window:
    uint64_t[2 * REACH] rows  # of a bigram, by its offset from a token

cdef struct Bigram:
    uint64_t key
    uint64_t word  # its entry in the lexicon
    Window window
    uint64_t[2] padding  # to a cache line

# A sentence's arrays. Each has REACH more places beyond either end.
cdef struct Columns:
    Py_ssize_t length, stride
    uint64_t* atoms
    uint64_t* keys
    uint64_t* sums
    Window* windows
    uint32_t* entries  # of the unigrams
    uint32_t* pending
    uint8_t* words  # the lexicon's entry for the bigram that starts here
    uint8_t* codes  # a row of `stride` for each view


@cython.final
cdef class NgramRows:
    cdef Frozen weights
    cdef Lexicon lexicon
    cdef Rules unigram_rules, bigram_rules, pattern_rules
    cdef Part[MOST_RULES] parts
    cdef int part_count
    cdef size_t code_stride, entry_size, used  # of the unigrams' entries, in 64-bit numbers
    cdef BloomFilter weight_keys, word_keys
    cdef Buffer unigrams, unigram_slots, bigrams, patterns
    cdef Buffer column_memory, walk_memory, match_memory, inside_memory

    cdef const Packed* sums(self, Sentence sentence) except NULL nogil
