"""A Lattice makes one of very many choices at each token, such as its morphology or the rule that gives its lemma.

A choice is a set of parts, such as NOUN and Case=Dat, and its score is the sum of theirs. So a rare choice learns from
common ones. The best few choices of each token are kept, and Viterbi then finds the best path through those, in which
the parts of one token's choice are features of the next. This is the pruning of Müller, Schmid and Schütze (2013).
"""

cimport cython
from libc.stdint cimport INT64_MIN, int32_t, int64_t, uint16_t, uint64_t
from libc.string cimport memset

from shardtag.text.buffer cimport Buffer
from shardtag.decoding.interrupts cimport poll
from shardtag.decoding.search cimport BEST, Outcome, Rival, Search
from shardtag.features.weights.base cimport ONE, Row
from shardtag.features.keys cimport combine, survives_dropout
from shardtag.features.source cimport Features, FeatureSource
from shardtag.features.weights.weights cimport Weights
from shardtag.features.tally cimport Tally

import numpy as np

cdef enum:
    KEPT = 6  # choices of a token
    MOST_PARTS = 64  # of a choice
    NONE = 0xFFFF
    STRIPES = 16  # of the choices; the best of each bound the scores that can be kept
    MOST_CONTEXT_SCORES = 1 << 19  # that are remembered
    MOST_COLUMNS = 1 << 13  # that are remembered

UNKNOWN = NONE  # the gold choice of a token that teaches nothing

cdef struct Node:
    int64_t score  # of the token's own features, and then of the best path that ends here
    int choice
    int before  # the node of the token before

cdef struct NodeColumn:
    Node nodes[KEPT + 1]  # in training, the gold choice may be one more
    int count

cdef struct RememberedColumn:
    uint64_t signature  # of the token's features and choices
    NodeColumn column


@cython.final
cdef class RaggedArray:
    """RaggedArray of numbers in one flat array. List i is items[firsts[i]] up to items[firsts[i + 1]]."""

    cdef const int64_t[::1] firsts
    cdef const uint16_t[::1] items
    cdef Py_ssize_t count, shortest, longest, highest

    def __init__(self, lists):
        self.fill([len(each) for each in lists], np.array([item for each in lists for item in each], np.uint16))

    @staticmethod
    def of_arrays(sizes, items):
        cdef RaggedArray lists = RaggedArray.__new__(RaggedArray)
        lists.fill(sizes, items)
        return lists

    cdef int fill(self, sizes, items) except -1:
        self.firsts, self.items = np.concatenate([[0], np.cumsum(sizes)]).astype(np.int64), items
        self.count, self.highest = len(sizes), np.max(items, initial=0)
        self.shortest, self.longest = np.min(sizes, initial=1), np.max(sizes, initial=0)
        if self.shortest < 1 or self.firsts[self.count] != len(items):
            raise ValueError("the sizes do not fit the items")
        return 0

    cdef bint is_range(self, Py_ssize_t number, Py_ssize_t size) noexcept nogil:
        """Return whether a list is range(size)."""
        cdef const uint16_t* items = &self.items[self.firsts[number]]
        cdef uint16_t differences = 0
        cdef Py_ssize_t i
        if self.firsts[number + 1] - self.firsts[number] != size:
            return False
        for i in range(size):
            differences |= items[i] ^ <uint16_t>i
        return not differences


@cython.final
cdef class Choices:
    """The parts of each choice, as lists and as a trie. Choices that start alike share those steps of their sums."""

    cdef RaggedArray parts
    cdef const int32_t[:, ::1] steps  # each adds a part to an earlier sum; sum 0 is empty, and step i makes sum i + 1
    cdef const int32_t[::1] ends  # each choice's sum

    def __init__(self, lists):
        self.parts = RaggedArray(lists)
        steps, ends = {}, [0] * len(lists)
        # Level by level, so that a step seldom waits for the one before.
        for level in range(self.parts.longest):
            for choice, parts in enumerate(lists):
                if level < len(parts):
                    ends[choice] = steps.setdefault((ends[choice], parts[level]), len(steps) + 1)
        self.steps, self.ends = np.array(list(steps), np.int32).reshape(-1, 2), np.array(ends, np.int32)

    cdef int64_t* score_all(self, const int32_t* part_scores, Buffer memory) except NULL nogil:
        """Return each choice's score."""
        cdef Py_ssize_t i, steps = self.steps.shape[0], count = self.parts.count
        cdef const int32_t* step = &self.steps[0, 0]
        cdef const int32_t* ends = &self.ends[0]
        cdef int64_t* scores = <int64_t*>memory.reserve((count + steps + 1) * sizeof(int64_t))
        cdef int64_t* sums = scores + count
        sums[0] = 0
        for i in range(steps):
            sums[i + 1] = sums[step[2 * i]] + part_scores[step[2 * i + 1]]
        for i in range(count):
            scores[i] = sums[ends[i]]
        return scores


cdef class Lattice(Search):
    """Token t may take the choices in list `numbers[t]` of `allowed`. `choices` has the parts of each.

    `context` has the key that each part is as a feature of the next token. Without it, tokens are independent.
    A share `unlinked` of the sentences, which `seed` draws, are learnt without it. Pruning reads no context, and so
    needs weights that are good on their own.
    """

    cdef Weights weights
    cdef FeatureSource source
    cdef Choices choices
    cdef RaggedArray parts, allowed
    cdef const uint64_t[::1] context
    cdef const int32_t[::1] numbers
    cdef const uint16_t[::1] gold
    cdef uint64_t seed, threshold
    cdef bint is_linked  # the current sentence
    cdef Features features
    cdef NodeColumn* columns
    cdef int32_t* zeros
    cdef int32_t* part_scores
    # While it decodes, the weights stay as they are, so what a choice says of the next token is remembered.
    cdef int context_slots
    cdef int32_t* context_owners  # the choice in each slot
    cdef int32_t* context_scores
    cdef Buffer memory, column_memory, row_memory, path_memory, score_memory

    def __cinit__(
        self,
        Weights weights not None,
        FeatureSource source not None,
        Choices choices not None,
        context,
        RaggedArray allowed not None,
        const int32_t[::1] numbers not None,
        const uint16_t[::1] gold=None,
        double unlinked=0,
        uint64_t seed=0,
    ):
        self.seed, self.threshold, self.is_linked = seed, <uint64_t>(unlinked * 2.0 ** 32), context is not None
        cdef RaggedArray parts = choices.parts
        self.weights, self.source, self.choices, self.parts, self.allowed = weights, source, choices, parts, allowed
        self.context = None if context is None else np.array(context, np.uint64)
        self.numbers, self.gold, self.examples = numbers, gold, source.sentences
        if parts.highest >= weights.labels or parts.longest > MOST_PARTS or allowed.highest >= parts.count:
            raise ValueError("the choices do not fit the weights")
        if context is not None and len(context) != weights.labels:
            raise ValueError("every part needs one key")
        are_lists = np.min(numbers, initial=0) >= 0 and np.max(numbers, initial=-1) < allowed.count
        if numbers.shape[0] != source.tokens or not are_lists:
            raise ValueError("every token needs one list of choices")
        if gold is not None:
            if gold.shape[0] != source.tokens or any([parts.count <= choice < NONE for choice in np.unique(gold)]):
                raise ValueError("every token needs one gold choice")
        self.memory, self.column_memory, self.row_memory, self.path_memory = Buffer(), Buffer(), Buffer(), Buffer()
        self.score_memory = Buffer()
        cdef size_t size = 2 * weights.width * sizeof(int32_t)
        self.zeros = <int32_t*>memset(self.memory.reserve(size), 0, size)
        self.part_scores = self.zeros + weights.width

    def sizes(self):
        return self.source.sizes()

    def decode(self):
        """Return the best choice of each token."""
        cdef uint16_t[::1] path = np.empty(self.source.tokens, np.uint16)
        cdef Py_ssize_t sentence
        cdef Buffer memory = Buffer()
        cdef int slots = min(self.parts.count, MOST_CONTEXT_SCORES // self.weights.width) if self.is_linked else 0
        self.context_scores = <int32_t*>memory.reserve(slots * (self.weights.width + 1) * sizeof(int32_t))
        self.context_owners = <int32_t*>memset(
            self.context_scores + slots * self.weights.width, -1, slots * sizeof(int32_t)
        )
        self.context_slots = slots
        try:
            with nogil:
                for sentence in range(self.examples):
                    self.source.load(sentence, &self.features)
                    self.best(&path[self.features.first_token], NULL, 0)
        finally:
            self.context_slots = 0
        return path.base

    def alternatives(self):
        """Return the best few choices of each token, best first, and how far each scores below the first.

        Where a token has fewer, the first is repeated. The scores are of the token's own features, without context.
        """
        cdef uint16_t[:, ::1] choices = np.empty((self.source.tokens, KEPT), np.uint16)
        cdef double[:, ::1] lags = np.empty((self.source.tokens, KEPT))
        cdef Py_ssize_t sentence, token, row, place
        cdef const NodeColumn* column
        cdef Node node
        cdef Buffer memory = Buffer()
        cdef size_t slots = min(self.source.tokens, MOST_COLUMNS), size = slots * sizeof(RememberedColumn)
        cdef RememberedColumn* remembered = <RememberedColumn*>memset(memory.reserve(size), 0, size)
        with nogil:
            for sentence in range(self.examples):
                poll()
                self.source.load(sentence, &self.features)
                self.columns = <NodeColumn*>self.column_memory.reserve(self.features.length * sizeof(NodeColumn))
                for token in range(self.features.length):
                    column, row = self.recall(token, remembered, slots), self.features.first_token + token
                    for place in range(KEPT):
                        node = column.nodes[place if place < column.count else 0]
                        choices[row, place] = node.choice
                        lags[row, place] = (column.nodes[0].score - node.score) / <double>ONE
        return choices.base, lags.base

    cdef const NodeColumn* recall(self, Py_ssize_t token, RememberedColumn* remembered, size_t slots) except NULL nogil:
        """Return a token's pruned column. Most tokens have the features and the choices of an earlier one."""
        cdef uint64_t signature = combine(0, self.numbers[self.features.first_token + token])
        cdef int64_t i
        for i in range(self.features.starts[token], self.features.starts[token + 1]):
            signature = combine(signature, self.features.keys[i])
        signature |= 1  # an empty slot has 0
        cdef RememberedColumn* slot = remembered + ((signature >> 32) * slots >> 32)
        if slot.signature != signature:
            self.prune(token, NONE, 0)
            slot.signature, slot.column = signature, self.columns[token]
        return &slot.column

    cdef int best(self, uint16_t* path, const uint16_t* gold, int32_t margin) except -1 nogil:
        """Find the best path. Any gold choice is kept in the lattice, and scores `margin` less."""
        cdef Py_ssize_t token, length = self.features.length
        cdef int node = 0
        self.columns = <NodeColumn*>self.column_memory.reserve(length * sizeof(NodeColumn))
        for token in range(length):
            if token % 32 == 0:
                poll()
            if token + 1 < length:
                self.prefetch(token + 1)
            self.prune(token, gold[token] if gold else NONE, margin)
            if token and self.is_linked:
                self.link(self.columns + token - 1, self.columns + token)
        for token in reversed(range(length)):
            if token == length - 1 or not self.is_linked:
                node = best_node(self.columns + token)
            path[token] = self.columns[token].nodes[node].choice
            node = self.columns[token].nodes[node].before
        return 0

    cdef inline void prefetch(self, Py_ssize_t token) noexcept nogil:
        cdef const int64_t* start = self.features.starts + token
        self.weights.prefetch_keys(self.features.keys + start[0], start[1] - start[0])

    cdef inline int64_t score_of(self, int choice, const int32_t* part_scores) noexcept nogil:
        cdef int64_t i, score = 0
        for i in range(self.parts.firsts[choice], self.parts.firsts[choice + 1]):
            score += part_scores[self.parts.items[i]]
        return score

    cdef int score_parts(self, const uint64_t* keys, Py_ssize_t count, int32_t* out) except -1 nogil:
        cdef Row* rows = <Row*>self.row_memory.reserve(count * sizeof(Row))
        self.weights.find(keys, count, rows)
        self.weights.sum(rows, count, self.zeros, out)
        return 0

    cdef int prune(self, Py_ssize_t token, int gold, int32_t margin) except -1 nogil:
        """Fill a token's column with its best choices, best first. Of equals, the earlier is the better."""
        cdef NodeColumn* column = self.columns + token
        cdef int32_t number = self.numbers[self.features.first_token + token]
        cdef int64_t i, first = self.allowed.firsts[number], end = self.allowed.firsts[number + 1]
        cdef int64_t start = self.features.starts[token]
        cdef int64_t* scores
        cdef int64_t least
        cdef int place, choice
        column.count = 0
        if end - first == 1 and (gold == NONE or gold == self.allowed.items[first]):
            column.nodes[0], column.count = Node(0, self.allowed.items[first], 0), 1
            return 0
        self.score_parts(self.features.keys + start, self.features.starts[token + 1] - start, self.part_scores)
        if self.allowed.is_range(number, self.parts.count):
            scores = self.choices.score_all(self.part_scores, self.score_memory)
            if gold != NONE:
                scores[gold] -= margin
            least = least_kept(scores, self.parts.count)
            for i in range(self.parts.count):
                if scores[i] >= least:
                    insert(column, Node(scores[i], i, 0))
        else:
            for i in range(first, end):
                choice = self.allowed.items[i]
                insert(column, Node(self.score_of(choice, self.part_scores) - margin * (choice == gold), choice, 0))
        for place in range(column.count):
            if column.nodes[place].choice == gold:
                return 0
        if gold != NONE:
            column.nodes[column.count] = Node(self.score_of(gold, self.part_scores) - margin, gold, 0)
            column.count += 1
        return 0

    cdef inline int context_of(self, int choice, uint64_t* keys) noexcept nogil:
        cdef int64_t i, first = self.parts.firsts[choice], count = self.parts.firsts[choice + 1] - first
        for i in range(count):
            keys[i] = self.context[self.parts.items[first + i]]
        return count

    cdef const int32_t* scores_after(self, int choice) except NULL nogil:
        """Return the score that a choice gives to each part of the next token's."""
        cdef uint64_t keys[MOST_PARTS]
        cdef int32_t* scores = self.part_scores
        cdef int slot
        if self.context_slots:
            slot = choice % self.context_slots
            scores = self.context_scores + slot * self.weights.width
            if self.context_owners[slot] == choice:
                return scores
            self.context_owners[slot] = choice
        self.score_parts(keys, self.context_of(choice, keys), scores)
        return scores

    cdef int link(self, const NodeColumn* before, NodeColumn* column) except -1 nogil:
        """Give each node the best path that leads to it."""
        cdef const int32_t* part_scores
        cdef int64_t arrivals[KEPT + 1]
        cdef int64_t score
        cdef int previous, node
        for node in range(column.count):
            arrivals[node] = INT64_MIN
        for previous in range(before.count):
            part_scores = self.scores_after(before.nodes[previous].choice)
            for node in range(column.count):
                score = before.nodes[previous].score + self.score_of(column.nodes[node].choice, part_scores)
                if score > arrivals[node]:
                    arrivals[node], column.nodes[node].before = score, previous
        for node in range(column.count):
            column.nodes[node].score += arrivals[node]
        return 0

    cdef const uint16_t* load_gold(self, Py_ssize_t example) except? NULL nogil:
        if self.gold is None:
            with gil:
                raise ValueError("there are no gold choices")
        self.source.load(example, &self.features)
        return &self.gold[self.features.first_token]

    cdef int find_rival(self, Py_ssize_t example, Rival rival, Tally difference, Outcome* outcome) except -1 nogil:
        """Find the rival at Hamming cost. Pruning leaves no exact runner-up, so the cost-augmented best stands in."""
        cdef const uint16_t* gold = self.load_gold(example)
        cdef Py_ssize_t token
        cdef uint16_t* path = <uint16_t*>self.path_memory.reserve(self.features.length * sizeof(uint16_t))
        self.is_linked = self.context is not None and survives_dropout(example, self.seed, self.threshold)
        self.best(path, gold, 0 if rival == BEST else ONE)
        outcome.cost = 0
        for token in range(self.features.length):
            if gold[token] == NONE:
                continue
            if path[token] != gold[token]:
                outcome.cost += 1
                self.tally_token(token, gold[token], difference, 1)
                self.tally_token(token, path[token], difference, -1)
            if self.is_linked and token and gold[token - 1] != NONE:
                if path[token] != gold[token] or path[token - 1] != gold[token - 1]:
                    self.tally_context(gold[token - 1], gold[token], difference, 1)
                    self.tally_context(path[token - 1], path[token], difference, -1)
        outcome.wrong = outcome.cost > 0
        return 0

    cdef int tally(self, const uint64_t* keys, Py_ssize_t count, int choice, Tally tally, int sign) except -1 nogil:
        cdef int64_t i, part
        for i in range(count):
            for part in range(self.parts.firsts[choice], self.parts.firsts[choice + 1]):
                tally.add(keys[i], self.parts.items[part], sign, sign)
        return 0

    cdef int tally_token(self, Py_ssize_t token, int choice, Tally tally, int sign) except -1 nogil:
        cdef int64_t start = self.features.starts[token]
        return self.tally(self.features.keys + start, self.features.starts[token + 1] - start, choice, tally, sign)

    cdef int tally_context(self, int previous, int choice, Tally tally, int sign) except -1 nogil:
        cdef uint64_t keys[MOST_PARTS]
        return self.tally(keys, self.context_of(previous, keys), choice, tally, sign)

    cdef int count_gold(self, Py_ssize_t example, Tally counts) except -1 nogil:
        cdef const uint16_t* gold = self.load_gold(example)
        cdef uint64_t keys[MOST_PARTS]
        cdef Py_ssize_t i, token
        for i in range(self.features.starts[self.features.length]):
            counts.add(self.features.keys[i], 0, 1, 1)
        for token in range(self.features.length - 1 if self.context is not None else 0):
            for i in range(self.context_of(gold[token], keys) if gold[token] != NONE else 0):
                counts.add(keys[i], 0, 1, 1)
        return 0


cdef inline void insert(NodeColumn* column, Node node) noexcept nogil:
    cdef int place = column.count
    while place and column.nodes[place - 1].score < node.score:
        column.nodes[place] = column.nodes[place - 1]
        place -= 1
    column.nodes[place] = node
    column.count += column.count < KEPT


cdef inline int64_t least_kept(const int64_t* scores, Py_ssize_t count) noexcept nogil:
    """Return a score that the best KEPT reach, and few others do: the KEPTth highest of the stripes' best scores."""
    cdef int64_t bests[STRIPES]
    cdef int64_t least = INT64_MIN
    cdef Py_ssize_t i, stripe, as_high
    for stripe in range(STRIPES):
        bests[stripe] = INT64_MIN
    for i in range(count // STRIPES):
        for stripe in range(STRIPES):
            bests[stripe] = max(bests[stripe], scores[i * STRIPES + stripe])
    for stripe in range(STRIPES):
        as_high = 0
        for i in range(STRIPES):
            as_high += bests[i] >= bests[stripe]
        least = max(least, bests[stripe] if as_high >= KEPT else INT64_MIN)
    return least


cdef inline int best_node(const NodeColumn* column) noexcept nogil:
    cdef int node, best = 0
    for node in range(1, column.count):
        if column.nodes[node].score > column.nodes[best].score:
            best = node
    return best
