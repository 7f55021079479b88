"""Sums a segmenter's four weights for each grapheme cluster, with one look-up for each unigram and bigram.

As in Vaporetto, an n-gram's entry has its weights at every offset. A model keeps only hashes, so its n-grams cannot be
listed: an entry is made when the text first has it, and kept in a bounded cache. The sums are exactly those of the
keys of extraction.pyx, whatever the cache holds.

Views with few values, such as a character's class, are read as small codes. There are three kinds of rule:

- A unigram rule reads at most one character, and one code other than a class. The character's entry has a row for
  each value of the code.
- A bigram rule reads two neighbouring characters. Their entry also has their step of the lexicon's trie.
- A pattern rule reads only codes, and its row is cached under all of them together.

A row is four 16-bit weights, held as one integer with a signed digit for each, so that one addition adds all four.
"""

cimport cython
from libc.stdint cimport int32_t
from libc.stdlib cimport abs
from libc.string cimport memset

from shardtag.text.unicode cimport Unicode, unicode_tables
from shardtag.features.bloom_filter cimport Bits, may_have, word_of
from shardtag.features.index cimport fetch_bucket, value_in
from shardtag.features.keys cimport absorb, combine, key_of
from shardtag.features.lists.gazetteer cimport LENGTH_CAP
from shardtag.features.templates.lexicon cimport ROOT
from shardtag.features.templates.views cimport BEGINS, CLASS, ENDS, INSIDE, REPEATS, TEXT, atom_of

from shardtag.features.templates.extraction import seeds_of
from shardtag.features.templates.template import VIEWS

cdef extern from *:
    void prefetch "__builtin_prefetch"(const void* address) nogil

cdef enum:
    CODE_BITS = 5
    BATCH = 32  # bigrams that are looked up together
    UNIGRAM_SLOTS = 1 << 16  # a cluster has that of its code point, or with several, of its hash
    MOST_UNIGRAMS = 1 << 14  # that are kept from one sentence to the next
    BIGRAM_BITS = 17  # of a slot's number: 8 MB
    PATTERN_BITS = 10  # likewise, for each rule

cdef struct Wanted:
    uint64_t key
    int32_t place, row

cdef struct Pattern:
    uint64_t codes, row

cdef uint64_t START = key_of("")
cdef uint64_t SIGNS = 0x8000800080008000ULL
cdef const Unicode* UNICODE = unicode_tables()
CODED_VIEWS = ("class", "repeats", "begins", "ends", "inside")


def fits(template):
    """Return whether all the rules are of the three kinds."""
    return len(template.rules) <= MOST_RULES and all(map(kind_of, template.rules))


def kind_of(rule):
    characters = [macro.offset for macro in rule.macros if macro.view == "x"]
    codes = sum([macro.view in CODED_VIEWS for macro in rule.macros])
    if len(characters) + codes < len(rule.macros) or any([m.column or abs(m.offset) > REACH for m in rule.macros]):
        return None
    if len(characters) <= 1 and codes <= 1 and all([macro.view != "class" for macro in rule.macros]):
        return "unigram"
    if len(characters) == 2 and not codes and characters[1] == characters[0] + 1:
        return "bigram"
    return "pattern" if not characters and codes <= MOST_MACROS else None


def reads_no_code(rule_and_seed):
    return all([macro.view == "x" for macro in rule_and_seed[0].macros])


cdef inline int values_of(int view) noexcept nogil:
    """Return how many codes a view has within a sentence. The next ones are for the places beyond its ends."""
    if view == CLASS:
        return (1 << CODE_BITS) - REACH
    return 1 if view == TEXT else 4 if view == REPEATS else LENGTH_CAP


cdef inline int rows_of(Macro selector) noexcept nogil:
    return values_of(selector.view) + abs(selector.offset)


cdef inline uint64_t marker(int offset) noexcept nogil:
    """Return the atom of the place so far before a sentence, or after it."""
    return combine(1, -offset) if offset < 0 else combine(2, offset << 8)


cdef inline uint8_t* codes_of(const Columns* c, int view) noexcept nogil:
    return c.codes + view * c.stride


@cython.final
cdef class NgramRows:
    """The cached rows of a template that `fits`, under narrow weights. One thread may use it at a time."""

    def __cinit__(self, template, str salt, Frozen weights not None, Lexicon lexicon):
        if not (fits(template) and weights.narrow):
            raise ValueError("the template or the weights are not those of a plain segmenter")
        if template.reads_lexicon and (lexicon is None or lexicon.held_out or lexicon.kind_atoms.shape[0] != 1):
            raise ValueError("the template reads a whole lexicon of one kind of word")
        self.weights, self.lexicon = weights, lexicon if template.reads_lexicon else None
        for rule, seed in sorted(zip(template.rules, seeds_of(template.rules, salt)), key=reads_no_code):
            add_rule(self, rule, seed)
        # An entry is the atom and each part's first row, then their second rows, and so on. Most codes are 0 or 1.
        self.code_stride = 1 + self.part_count
        codes = max([rows_of(self.parts[i].selector) for i in range(self.part_count)], default=1)
        self.entry_size = codes * self.code_stride
        self.column_memory = Buffer()
        self.weight_keys = BloomFilter(weights.index)
        if self.lexicon is not None:
            self.word_keys = BloomFilter(lexicon.trie)
        self.unigrams, self.walk_memory, self.match_memory, self.inside_memory = Buffer(), Buffer(), Buffer(), Buffer()
        self.unigram_slots = zeros(UNIGRAM_SLOTS * sizeof(uint32_t))
        self.bigrams = zeros(sizeof(Bigram) << BIGRAM_BITS)
        self.patterns = zeros(self.pattern_rules.count * sizeof(Pattern) << PATTERN_BITS)
        for offset in range(1, REACH + 1):
            new_unigram(self, marker(-offset))
            new_unigram(self, marker(offset))

    cdef const Packed* sums(self, Sentence sentence) except NULL nogil:
        """Return each token's sum, which must fit in 16 bits. They last until the next call. No token may be empty."""
        cdef Columns c
        cdef Py_ssize_t i
        lay_out(&c, sentence.length, self.column_memory)
        read_tokens(sentence, &c)
        hash_bigrams(self, &c)
        find_unigrams(self, sentence, &c)
        find_bigrams(self, &c)
        if self.lexicon is not None and self.lexicon.hints is None:
            find_words(self.lexicon, self.word_keys.bits, sentence, &c)
        elif self.lexicon is not None:
            find_hinted_words(self, sentence, &c)
        add_bigrams(&c)
        for i in range(self.part_count):
            add_part(<uint64_t*>self.unigrams.data + 1 + i, self.parts[i], self.code_stride, &c)
        for i in range(self.pattern_rules.count):
            add_patterns(self, &self.pattern_rules.each[i], <Pattern*>self.patterns.data + (i << PATTERN_BITS), &c)
        for i in range(sentence.length):
            c.sums[i] = (c.sums[i] + SIGNS) ^ SIGNS
        return <Packed*>c.sums


cdef Buffer zeros(size_t size):
    cdef Buffer memory = Buffer()
    memset(memory.reserve(size), 0, size)
    return memory


cdef int add_rule(NgramRows self, parsed, uint64_t seed) except -1:
    cdef Rule rule
    cdef Rules* rules = &self.pattern_rules
    cdef int i
    rule.seed, rule.size, rule.row = seed, len(parsed.macros), 0
    for i, macro in enumerate(parsed.macros):
        rule.macros[i] = Macro(VIEWS.index(macro.view), macro.offset)
    if kind_of(parsed) == "unigram":
        rules, rule.row = &self.unigram_rules, shared_part(self, part_of(&rule))
    elif kind_of(parsed) == "bigram":
        rules, rule.row = &self.bigram_rules, rule.macros[0].offset + REACH
    rules.each[rules.count] = rule
    rules.count += 1
    return 0


cdef Part part_of(const Rule* rule) noexcept nogil:
    """Return what a unigram rule reads. Without a code it has one row, and without a character it is every one's."""
    cdef Part part = Part(0, Macro(TEXT, 0))
    cdef int i
    for i in range(rule.size):
        if rule.macros[i].view == TEXT:
            part.offset = rule.macros[i].offset
        else:
            part.selector = rule.macros[i]
    return part


cdef int shared_part(NgramRows self, Part new) noexcept:
    """Return a part's number. Rules that read the same places add up in one, and one without a code joins any."""
    cdef Macro selector
    cdef int i
    for i in range(self.part_count):
        selector = self.parts[i].selector
        if self.parts[i].offset == new.offset:
            is_same = selector.view == new.selector.view and selector.offset == new.selector.offset
            if is_same or new.selector.view == TEXT:
                return i
    self.parts[self.part_count] = new
    self.part_count += 1
    return self.part_count - 1


cdef inline uint64_t row_of(NgramRows self, uint64_t key) noexcept nogil:
    return (value_in(self.weights.rows.index, key) ^ SIGNS) - SIGNS


cdef uint64_t atom_of_code(NgramRows self, Macro macro, int code) noexcept nogil:
    cdef int beyond = code + 1 - values_of(macro.view)
    if beyond > 0:
        return marker(-beyond if macro.offset < 0 else beyond)
    if macro.view == CLASS:
        return absorb(0, code)
    return code if macro.view == REPEATS or not code else self.lexicon.kind_atoms[0] + code + 1


cdef int lay_out(Columns* c, Py_ssize_t length, Buffer scratch) except -1 nogil:
    cdef size_t stride = length + 2 * REACH
    cdef size_t place = 3 * sizeof(uint64_t) + sizeof(Window) + 2 * sizeof(uint32_t) + 1 + (INSIDE + 1)
    c.length, c.stride = length, stride
    c.atoms = <uint64_t*>scratch.reserve(stride * place) + REACH
    c.keys = c.atoms + stride
    c.sums = c.keys + stride
    c.windows = <Window*>(c.sums + stride - REACH) + REACH
    c.entries = <uint32_t*>(c.windows + stride - REACH) + REACH
    c.pending = c.entries + stride
    c.words = <uint8_t*>(c.pending + stride - REACH) + REACH
    c.codes = c.words + stride
    return 0


cdef void read_tokens(Sentence sentence, const Columns* c) noexcept nogil:
    """Fill in the atoms, and all codes but the lexicon's, which are left at 0."""
    cdef uint64_t* atoms = c.atoms
    cdef uint8_t* classes = codes_of(c, CLASS)
    cdef uint8_t* repeats = codes_of(c, REPEATS)
    cdef Unicode unicode = UNICODE[0]
    cdef uint64_t atom, last = marker(-1), earlier = marker(-2)
    cdef Py_ssize_t t
    cdef int view
    memset(c.codes - REACH, 0, (INSIDE + 1) * c.stride)
    for t in range(sentence.length):
        atoms[t] = atom = atom_of(&unicode, sentence.text, sentence.spans[t], TEXT, 0)
        classes[t] = unicode.classes[sentence.text[sentence.spans[t].start]]
        repeats[t] = (atom == last) + 2 * (atom == earlier)
        earlier, last = last, atom
    for t in range(1, REACH + 1):
        atoms[-t], atoms[c.length - 1 + t] = marker(-t), marker(t)
        for view in range(<int>CLASS, <int>INSIDE + 1):
            codes_of(c, view)[-t] = codes_of(c, view)[c.length - 1 + t] = values_of(view) - 1 + t


cdef inline uint64_t word_key(const uint64_t* atoms) noexcept nogil:
    """Return the lexicon's key of two clusters."""
    return combine(combine(ROOT, atoms[0]), atoms[1])


cdef inline Bigram* slot_of(NgramRows self, uint64_t key) noexcept nogil:
    return <Bigram*>self.bigrams.data + (key >> (64 - BIGRAM_BITS))


cdef void hash_bigrams(NgramRows self, const Columns* columns) noexcept nogil:
    """Fill in the keys, and start to fetch their entries."""
    cdef Columns c = columns[0]
    cdef Py_ssize_t t
    for t in range(-REACH, c.length + REACH - 1):
        c.keys[t] = combine(combine(START, c.atoms[t]), c.atoms[t + 1])
        prefetch(slot_of(self, c.keys[t]))


cdef void find_bigrams(NgramRows self, const Columns* columns) noexcept nogil:
    """Fill in the windows and the words."""
    cdef Columns c = columns[0]
    cdef const Bigram* bigram
    cdef int32_t[BATCH] missing
    cdef Py_ssize_t t
    cdef int count = 0
    for t in range(-REACH, c.length + REACH - 1):
        bigram = slot_of(self, c.keys[t])
        c.windows[t], c.words[t] = bigram.window, bigram.word
        missing[count] = t
        count += bigram.key != c.keys[t]
        if count == BATCH:
            new_bigrams(self, columns, missing, count)
            count = 0
    new_bigrams(self, columns, missing, count)


cdef void new_bigrams(NgramRows self, const Columns* columns, const int32_t* places, int count) noexcept nogil:
    """Look up the bigrams at some places, and cache them. Each step is done for all, so that cache misses overlap."""
    cdef Columns c = columns[0]
    cdef const Rules* rules = &self.bigram_rules
    cdef Wanted[BATCH * MOST_RULES] rows
    cdef Wanted[BATCH] words
    cdef int i, r, t, row_count = 0, word_count = 0
    for i in range(count):
        prefetch(word_of(self.weight_keys.bits, c.keys[places[i]]))
    for i in range(count):
        t = places[i]
        memset(c.windows + t, 0, sizeof(Window))
        c.words[t] = 0
        for r in range(rules.count):
            rows[row_count] = Wanted(c.keys[t] + rules.each[r].seed, t, rules.each[r].row)
            row_count += may_have(self.weight_keys.bits, rows[row_count].key)
        if self.lexicon is not None:
            words[word_count] = Wanted(word_key(c.atoms + t), t, 0)
            word_count += may_have(self.word_keys.bits, words[word_count].key)
    for i in range(row_count):
        fetch_bucket(self.weights.rows.index, rows[i].key)
    for i in range(word_count):
        fetch_bucket(self.lexicon.trie.table, words[i].key)
    for i in range(row_count):
        c.windows[rows[i].place].rows[rows[i].row] += row_of(self, rows[i].key)
    for i in range(word_count):
        c.words[words[i].place] = value_in(self.lexicon.trie.table, words[i].key)
    for i in range(count):
        t = places[i]
        slot_of(self, c.keys[t]).key, slot_of(self, c.keys[t]).word = c.keys[t], c.words[t]
        slot_of(self, c.keys[t]).window = c.windows[t]


cdef void find_words(Lexicon lexicon, Bits keys, Sentence sentence, const Columns* columns) noexcept nogil:
    """Fill in the codes that `Lexicon.describe` gives as atoms: a word's capped length less 1, or 0 for no word."""
    cdef Columns c = columns[0]
    cdef uint8_t* begins = codes_of(&c, BEGINS)
    cdef uint8_t* ends = codes_of(&c, ENDS)
    cdef uint8_t* inside = codes_of(&c, INSIDE)
    cdef Py_ssize_t t, i, last, size, kept, walking = 0
    cdef int entry, code
    for t in range(c.length - 1):
        entry = c.words[t] * (sentence.spans[t + 1].start == sentence.spans[t].end)
        begins[t] = ends[t + 1] = entry > 1
        c.pending[walking] = t
        walking += entry & 1
    for i in range(walking):
        c.keys[i] = word_key(c.atoms + c.pending[i])
    # Longer words come later, and overwrite shorter ones.
    for size in range(3, lexicon.longest + 1):
        kept = 0
        for i in range(walking):
            last = c.pending[i] + size - 1
            if last < c.length and sentence.spans[last].start == sentence.spans[last - 1].end:
                c.keys[kept], c.pending[kept] = combine(c.keys[i], c.atoms[last]), c.pending[i]
                kept += may_have(keys, c.keys[kept])
        if not kept:
            break
        for i in range(kept):
            fetch_bucket(lexicon.trie.table, c.keys[i])
        code, walking = min(size, <Py_ssize_t>LENGTH_CAP) - 1, 0
        for i in range(kept):
            t, entry = c.pending[i], value_in(lexicon.trie.table, c.keys[i])
            c.keys[walking], c.pending[walking] = c.keys[i], t
            walking += entry & 1
            if entry > 1:
                begins[t] = ends[t + size - 1] = code
                for last in range(t + 1, t + size - 1):
                    inside[last] = code


cdef int find_hinted_words(NgramRows self, Sentence sentence, const Columns* c) except -1 nogil:
    """Do likewise for a lexicon that a list has joined. The keys and the sums are free to hold its atoms."""
    cdef uint64_t* rows[4]
    cdef Py_ssize_t t
    cdef int i
    rows[0], rows[1], rows[3] = c.keys, c.sums, NULL
    rows[2] = <uint64_t*>self.inside_memory.reserve(c.length * sizeof(uint64_t))
    self.lexicon.describe(c.atoms, sentence, 0, self.walk_memory, self.match_memory, rows)
    for i in range(3):
        for t in range(c.length):
            codes_of(c, <int>BEGINS + i)[t] = rows[i][t] - self.lexicon.kind_atoms[0] - 1 if rows[i][t] else 0
    return 0


cdef Py_ssize_t new_unigram(NgramRows self, uint64_t atom) except -1 nogil:
    """Append an entry, and return where it starts."""
    cdef size_t start = self.used, size = sizeof(uint64_t)
    cdef uint64_t* entry = <uint64_t*>self.unigrams.grow((start + self.entry_size) * size, start * size) + start
    cdef Rule* rule
    cdef uint64_t key
    cdef Macro macro
    cdef int r, code
    memset(entry, 0, self.entry_size * size)
    entry[0] = atom
    for r in range(self.unigram_rules.count):
        rule = &self.unigram_rules.each[r]
        for code in range(rows_of(self.parts[rule.row].selector)):
            key = START
            for macro in rule.macros[:rule.size]:
                key = combine(key, atom if macro.view == TEXT else atom_of_code(self, macro, code))
            entry[code * self.code_stride + 1 + rule.row] += row_of(self, key + rule.seed)
    self.used += self.entry_size
    return start


cdef int find_unigrams(NgramRows self, Sentence sentence, const Columns* columns) except -1 nogil:
    """Fill in the entries. The markers' come first in the cache, and stay."""
    cdef Columns c = columns[0]
    cdef uint32_t* slots = <uint32_t*>self.unigram_slots.data
    cdef uint32_t* slot
    cdef Py_ssize_t t
    if self.used > MOST_UNIGRAMS * self.entry_size:
        self.used = 2 * REACH * self.entry_size
        memset(slots, 0, UNIGRAM_SLOTS * sizeof(uint32_t))
    for t in range(c.length):
        if sentence.spans[t].end - sentence.spans[t].start == 1:
            slot = slots + sentence.text[sentence.spans[t].start] % UNIGRAM_SLOTS
        else:
            slot = slots + (c.atoms[t] >> 32) % UNIGRAM_SLOTS
        if (<uint64_t*>self.unigrams.data)[slot[0]] != c.atoms[t]:
            slot[0] = new_unigram(self, c.atoms[t])
        c.entries[t] = slot[0]
        prefetch(<uint64_t*>self.unigrams.data + slot[0] + self.code_stride)
    for t in range(REACH):
        c.entries[-1 - t], c.entries[c.length + t] = 2 * t * self.entry_size, (2 * t + 1) * self.entry_size
    return 0


cdef void add_bigrams(const Columns* columns) noexcept nogil:
    """Start the sums."""
    cdef Columns c = columns[0]
    cdef Py_ssize_t t, row
    cdef uint64_t total
    for t in range(c.length):
        total = 0
        for row in range(2 * REACH):
            total += c.windows[t + row - REACH].rows[row]
        c.sums[t] = total


cdef void add_part(const uint64_t* rows, Part part, size_t stride, const Columns* c) noexcept nogil:
    """`rows` starts at the part's first row in the first entry."""
    cdef const uint32_t* entries = c.entries + part.offset
    cdef const uint8_t* codes = codes_of(c, part.selector.view) + part.selector.offset
    cdef uint64_t* sums = c.sums
    cdef Py_ssize_t t
    for t in range(c.length):
        sums[t] += rows[entries[t] + codes[t] * stride]


cdef void add_patterns(NgramRows self, const Rule* rule, Pattern* cache, const Columns* columns) noexcept nogil:
    cdef Columns c = columns[0]
    cdef const uint8_t* codes[MOST_MACROS]
    cdef Pattern* pattern
    cdef Py_ssize_t t
    cdef uint64_t key
    cdef uint32_t together
    cdef int i
    for i in range(MOST_MACROS):  # a loop of fixed length is unrolled, and the codes of the text are all 0
        codes[i] = codes_of(&c, rule.macros[i].view) + rule.macros[i].offset if i < rule.size else codes_of(&c, TEXT)
    for t in range(c.length):
        together = 1  # an empty slot has 0
        for i in range(MOST_MACROS):
            together = together << CODE_BITS | codes[i][t]
        pattern = cache + (together * 0x9E3779B97F4A7C15ULL >> (64 - PATTERN_BITS))
        if pattern.codes != together:
            key = START
            for i in range(rule.size):
                key = combine(key, atom_of_code(self, rule.macros[i], codes[i][t]))
            pattern[0] = Pattern(together, row_of(self, key + rule.seed))
        c.sums[t] += pattern.row
