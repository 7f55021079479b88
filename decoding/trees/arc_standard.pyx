"""Builds projective dependency trees by arc-standard moves, which arcs.py numbers.

With `merge`, states that the features cannot tell apart share a place in the beam, and the stack becomes a graph
(Huang and Sagae 2010): merged shifts are kept as twins, and an arc is tried with each twin's left neighbour.
"""

from libc.stdint cimport INT64_MAX, int32_t, int64_t, uint16_t, uint64_t
from libc.string cimport memset

from shardtag.text.buffer cimport Buffer
from shardtag.decoding.trees.parser_state cimport (
    FIRST, HEAD, L1, L2, LAST, LL, PARTS, R1, R2, RR, State, StateReader, Tree, Values
)
from shardtag.decoding.trees.state_scorer cimport StateScorer, add_to_each, keep_best
from shardtag.decoding.system cimport ILLEGAL, Item, System, empty_prefix, extended
from shardtag.features.keys cimport combine, survives_dropout
from shardtag.features.source cimport Features, FeatureSource
from shardtag.features.weights.base cimport ONE
from shardtag.features.weights.weights cimport Weights
from shardtag.features.tally cimport Tally

import numpy as np

cdef enum:
    SHIFT, LEFT, RIGHT, ROOT, KINDS


cdef class ArcStandard(System):
    """The arc-standard transition system. `source` gives the tokens' attributes, and `arcs` the moves."""

    cdef StateScorer scorer
    cdef StateReader reader
    cdef FeatureSource source
    cdef Features tokens  # of the current sentence
    cdef bint merge
    cdef int64_t threshold
    cdef const uint16_t[::1] label_atoms
    cdef int first_moves[KINDS + 1]  # a kind of arc has the moves from its first up to the next kind's
    cdef const int32_t[::1] gold_heads  # counted from 1
    cdef const uint16_t[::1] gold_arcs
    cdef uint64_t seed
    cdef Values* atoms
    cdef int features
    cdef Buffer memory, key_memory

    def __cinit__(
        self, Weights weights not None, StateReader reader not None, FeatureSource source not None, arcs, bint merge
    ):
        cdef list kinds = arcs.kinds
        self.label_atoms = np.array(arcs.atoms, np.uint16).reshape(len(kinds))
        if len(kinds) != weights.labels or kinds[KINDS:] != sorted(kinds[KINDS:]) or ROOT not in kinds[KINDS:]:
            raise ValueError("the moves do not fit the weights")
        self.scorer, self.reader, self.source, self.merge = StateScorer(weights, reader), reader, source, merge
        self.examples, self.total_steps = source.sentences, 2 * source.tokens
        self.moves, self.width, self.item_size = weights.labels, weights.width, sizeof(State)
        for kind in range(KINDS + 1):
            self.first_moves[kind] = KINDS + sum([other < kind for other in kinds[KINDS:]])
        self.threshold = INT64_MAX
        self.features = reader.seeds.shape[0]
        self.memory, self.key_memory = Buffer(), Buffer()
        self.atoms = <Values*>self.memory.reserve(reader.atoms.shape[0] * sizeof(Values))

    def sizes(self):
        return self.source.sizes()

    def teach(self, const int32_t[::1] heads, const uint16_t[::1] arcs, double dropout, uint64_t seed):
        """Prepare the system for training, with each token's gold head and the move that attaches it."""
        if not heads.shape[0] == arcs.shape[0] == self.source.tokens or np.max(arcs, initial=0) >= self.moves:
            raise ValueError("every token needs one gold head and arc")
        self.gold_heads, self.gold_arcs = heads, arcs
        self.seed = seed
        self.scorer.dropout_threshold = <uint64_t>(dropout * 2.0 ** 32)

    def set_threshold(self, double threshold):
        """From now on, give no successors to a state whose score trails the beam's best by this much."""
        if not 0 <= threshold < 2.0 ** 32:
            raise ValueError("the beam's threshold is out of range")
        self.threshold = <int64_t>(threshold * ONE)

    def replay(self, Py_ssize_t example, const uint16_t[::1] moves):
        """Return, for each move of an example, the keys of the features before it, and which moves were legal."""
        if not 0 <= example < self.examples:
            raise IndexError(example)
        self.load(example)
        cdef Buffer memory = Buffer()
        cdef State* states = <State*>memory.reserve((moves.shape[0] + 1) * sizeof(State))
        cdef uint64_t* keys = <uint64_t*>self.key_memory.reserve(self.features * sizeof(uint64_t))
        cdef Item* item = &states[0].item
        cdef int step, i
        item[0] = empty_prefix()
        found = []
        for step in range(moves.shape[0]):
            self.apply(item)
            if step >= self.steps or moves[step] >= self.moves or not self.allows(item, moves[step]):
                raise ValueError("a move is illegal")
            self.read(item, keys)
            found.append(([keys[i] for i in range(self.features)], [self.allows(item, i) for i in range(self.moves)]))
            states[step + 1].item = extended(item, moves[step])
            item = &states[step + 1].item
        return found

    cdef int load(self, Py_ssize_t example) except -1 nogil:
        self.source.load(example, &self.tokens)
        if self.tokens.starts[self.tokens.length] != self.tokens.length * self.reader.attributes:
            raise ValueError("the tokens lack the template's attributes")
        self.first_step, self.steps = 2 * self.tokens.first_token, 2 * self.tokens.length
        self.scorer.draw = combine(combine(self.seed, example), 1)
        self.scorer.forget()
        return 0

    cdef inline int kind_of(self, int move) noexcept nogil:
        return (move >= self.first_moves[LEFT]) + (move >= self.first_moves[RIGHT]) + (move >= self.first_moves[ROOT])

    cdef void apply(self, Item* item) noexcept nogil:
        cdef State* state = <State*>item
        cdef const State* parent = <const State*>item.parent
        cdef const State* left
        cdef int kind = self.kind_of(item.move)
        if parent == NULL:
            state.below, state.origin, state.top = state, item, leaf(-1)
        elif kind == SHIFT:
            state.below, state.origin, state.top = parent, item, leaf(parent.top.tokens[LAST] + 1)
        elif kind == ROOT:
            state.below, state.origin, state.top = parent.below, parent.origin, parent.top
        else:
            left = <const State*>item.detour.parent if item.detour else parent.below
            state.below, state.origin = left.below, left.origin
            if kind == LEFT:
                state.top = with_left(parent.top, &left.top, self.label_atoms[item.move])
            else:
                state.top = with_right(left.top, &parent.top, self.label_atoms[item.move])
        item.signature = self.reader.signature(state, &self.tokens) if self.merge else 0

    cdef inline bint allows_kind(self, const State* state, int kind) noexcept nogil:
        if kind == SHIFT:
            return state.top.tokens[LAST] + 1 < self.tokens.length
        return state.item.step + 1 == self.steps if kind == ROOT else state.top.tokens[FIRST] > 0

    cdef bint allows(self, const Item* item, int move) noexcept nogil:
        return not SHIFT < move < KINDS and self.allows_kind(<const State*>item, self.kind_of(move))

    cdef inline void read(self, const Item* item, uint64_t* keys) noexcept nogil:
        cdef uint64_t draw = self.scorer.draw, threshold = self.scorer.dropout_threshold
        cdef int i
        self.reader.read(<const State*>item, &self.tokens, self.atoms, keys)
        for i in range(self.features if threshold else 0):
            keys[i] *= survives_dropout(keys[i], draw, threshold)  # key 0 never gets a weight

    cdef int score(self, const Item** items, int count, int32_t* scores) except -1 nogil:
        cdef int i, close = 1
        while close < count and items[0].score - items[close].score < self.threshold:
            close += 1
        self.scorer.score(<const State**>items, close, &self.tokens, scores)
        for i in range(close):
            self.add_kinds(items[i], scores + i * self.width)
        for i in range(close * self.width, count * self.width):
            scores[i] = ILLEGAL
        return 0

    cdef inline void add_kinds(self, const Item* item, int32_t* scores) noexcept nogil:
        """Give each legal move the score of its kind too."""
        cdef int kind, move, first, end
        cdef int32_t shared
        if not self.allows_kind(<const State*>item, SHIFT):
            scores[SHIFT] = ILLEGAL
        for kind in range(LEFT, KINDS):
            shared = scores[kind]
            scores[kind] = ILLEGAL
            first, end = self.first_moves[kind], self.first_moves[kind + 1]
            if self.allows_kind(<const State*>item, kind):
                add_to_each(scores + first, end - first, shared)
            else:
                for move in range(first, end):
                    scores[move] = ILLEGAL

    cdef void prune_moves(self, int32_t* scores) noexcept nogil:
        """Keep only the best label of an arc, or the beam would fill with one tree under many labels."""
        cdef int kind
        for kind in range(LEFT, ROOT):
            keep_best(scores + self.first_moves[kind], self.first_moves[kind + 1] - self.first_moves[kind])

    cdef void cost(self, const Item* item, const uint16_t* gold, int32_t* costs) noexcept nogil:
        """Give each next move its cost: 1 for an arc whose word gets the wrong head or label."""
        cdef const State* state = <const State*>item
        cdef int s0 = state.top.tokens[HEAD], s1 = state.below.top.tokens[HEAD]
        costs[SHIFT] = 0
        self.cost_arcs(LEFT, s1, s0, costs)
        self.cost_arcs(RIGHT, s0, s1, costs)
        self.cost_arcs(ROOT, s0, -1, costs)

    cdef inline void cost_arcs(self, int kind, int word, int head, int32_t* costs) noexcept nogil:
        cdef Py_ssize_t token = self.tokens.first_token + word
        cdef bint right = word >= 0 and self.gold_heads is not None and self.gold_heads[token] == head + 1
        cdef int move, wanted = self.gold_arcs[token] if right else -1
        for move in range(self.first_moves[kind], self.first_moves[kind + 1]):
            costs[move] = move != wanted

    cdef int tally(self, const Item* item, int move, Tally tally, int sign) except -1 nogil:
        cdef int i, kind = self.kind_of(move)
        cdef uint64_t* keys = <uint64_t*>self.key_memory.reserve(self.features * sizeof(uint64_t))
        self.read(item, keys)
        for i in range(self.reader.actions if kind == SHIFT else self.features):
            if keys[i]:
                tally.add(keys[i], kind if i < self.reader.actions else move, sign, sign)
        return 0

    cdef bint keeps_twin(self, const Item* item) noexcept nogil:
        return item.move == SHIFT

    cdef const Item* first_detour(self, const Item* item, int move) noexcept nogil:
        return (<const State*>item).origin.twin if self.first_moves[LEFT] <= move < self.first_moves[ROOT] else NULL


cdef inline Tree leaf(int token) noexcept nogil:
    cdef Tree tree
    cdef int part
    memset(&tree, 0, sizeof(Tree))
    for part in range(PARTS):
        tree.tokens[part] = -1
    tree.tokens[HEAD] = tree.tokens[FIRST] = tree.tokens[LAST] = token
    return tree


cdef inline Tree with_left(Tree tree, const Tree* dependent, int arc) noexcept nogil:
    attach(&tree, dependent, arc, L1, L2, LL)
    tree.tokens[FIRST] = dependent.tokens[FIRST]
    tree.lefts += 1
    tree.left_set |= 1ULL << (arc & 63)
    return tree


cdef inline Tree with_right(Tree tree, const Tree* dependent, int arc) noexcept nogil:
    attach(&tree, dependent, arc, R1, R2, RR)
    tree.tokens[LAST] = dependent.tokens[LAST]
    tree.rights += 1
    tree.right_set |= 1ULL << (arc & 63)
    return tree


cdef inline void attach(Tree* tree, const Tree* dependent, int arc, int outer, int second, int deeper) noexcept nogil:
    tree.tokens[second], tree.labels[second] = tree.tokens[outer], tree.labels[outer]
    tree.tokens[outer], tree.labels[outer] = dependent.tokens[HEAD], arc
    tree.tokens[deeper], tree.labels[deeper] = dependent.tokens[outer], dependent.labels[outer]
