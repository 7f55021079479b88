"""A ChainSearch sets the gold labels against the rival sequence that exact search finds, at Hamming cost."""

cimport cython

from shardtag.decoding.chains.chain cimport label_at
from shardtag.decoding.search cimport COST_AUGMENTED, RUNNER_UP, Outcome, Rival, Trigram


cdef class ChainSearch(Search):
    def __init__(self, Exact chain not None, FeatureSource source not None, const uint16_t[::1] gold):
        chain.check_path(source, gold)
        self.chain, self.source, self.all_gold = chain, source, gold
        self.examples = source.sentences
        self.path_memory, self.trigram_memory = Buffer(), Buffer()

    def sizes(self):
        return self.source.sizes()

    cdef int find_rival(self, Py_ssize_t example, Rival rival, Tally difference, Outcome* outcome) except -1 nogil:
        self.chain.load(self.source, example, NULL)
        cdef Py_ssize_t length = self.chain.features.length
        self.gold = &self.all_gold[self.chain.features.first_token]
        self.path = <uint16_t*>self.path_memory.reserve(length * sizeof(uint16_t))
        self.check_gold()
        if rival == COST_AUGMENTED:
            self.chain.penalised = self.gold  # the same ranking as adding one to every wrong label
        self.chain.best(self.path)
        outcome.cost = self.cost()
        outcome.wrong = outcome.cost > 0
        if rival == RUNNER_UP and not outcome.wrong:
            self.chain.second_best(self.path)
            outcome.cost = self.cost()
        if outcome.cost:
            self.subtract(difference)
        return 0

    cdef int count_gold(self, Py_ssize_t example, Tally counts) except -1 nogil:
        self.chain.load_features(self.source, example)
        cdef const uint16_t* gold = &self.all_gold[self.chain.features.first_token]
        cdef Py_ssize_t token
        for token in range(self.chain.features.length):
            self.chain.tally_token(token, 0, counts, 1)
            self.chain.tally_context(token, label_at(gold, token - 2), label_at(gold, token - 1), 0, counts, 1)
        return 0

    cdef int check_gold(self) except -1 nogil:
        cdef Py_ssize_t token, length = self.chain.features.length
        cdef int previous = -1
        for token in range(length):
            if not self.chain.follows(previous, self.gold[token]):
                raise ValueError("the gold labels are not well formed")
            previous = self.gold[token]
        if not length:
            raise ValueError("an example is empty")
        return 0

    cdef int cost(self) noexcept nogil:
        cdef Py_ssize_t token
        cdef int cost = 0
        for token in range(self.chain.features.length):
            cost += self.path[token] != self.gold[token]
        return cost

    @cython.final
    cdef inline bint context_differs(self, Py_ssize_t token) noexcept nogil:
        cdef Py_ssize_t i
        for i in range(max(token - self.chain.order, 0), token + 1):
            if self.path[i] != self.gold[i]:
                return token > 0
        return False

    cdef int subtract(self, Tally difference) except -1 nogil:
        cdef const uint16_t* gold = self.gold
        cdef const uint16_t* path = self.path
        cdef Py_ssize_t t
        for t in range(self.chain.features.length):
            if path[t] != gold[t]:
                self.chain.tally_token(t, gold[t], difference, 1)
                self.chain.tally_token(t, path[t], difference, -1)
            if self.context_differs(t):
                self.chain.tally_context(t, label_at(gold, t - 2), gold[t - 1], gold[t], difference, 1)
                self.chain.tally_context(t, label_at(path, t - 2), path[t - 1], path[t], difference, -1)
        return 0

    cdef const Trigram* differing_trigrams(self, Py_ssize_t* count) except? NULL nogil:
        cdef Py_ssize_t t, found = 0, length = self.chain.features.length
        cdef Trigram* trigrams = <Trigram*>self.trigram_memory.reserve(2 * length * sizeof(Trigram))
        for t in range(length):
            if self.context_differs(t):
                trigrams[found] = Trigram(label_at(self.gold, t - 2), self.gold[t - 1], self.gold[t])
                trigrams[found + 1] = Trigram(label_at(self.path, t - 2), self.path[t - 1], self.path[t])
                found += 2
        count[0] = found
        return trigrams

    cdef void refresh(self, const Trigram* trigrams, Py_ssize_t count) noexcept nogil:
        cdef Py_ssize_t i
        for i in range(count):
            self.chain.refresh(trigrams[i].earlier, trigrams[i].previous, trigrams[i].label)
