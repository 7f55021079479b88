"""LabelMoves is the System in which each move labels one token. With `merge`, prefixes that end alike are merged."""

from libc.stdint cimport int32_t

from shardtag.decoding.chains.chain cimport FORBIDDING, Chain
from shardtag.decoding.system cimport ILLEGAL, Item, System
from shardtag.features.keys cimport combine
from shardtag.features.source cimport FeatureSource
from shardtag.features.tally cimport Tally


cdef inline int earlier_label(const Item* item) noexcept nogil:
    return item.parent.move if item.parent else -1


cdef class LabelMoves(System):
    cdef Chain chain
    cdef FeatureSource source
    cdef const int32_t[::1] masks  # kept so that `mask_numbers` stays valid
    cdef const int32_t* mask_numbers
    cdef bint merge

    def __cinit__(
        self, Chain chain not None, FeatureSource source not None, const int32_t[::1] masks=None, bint merge=True
    ):
        self.masks, self.mask_numbers = masks, chain.checked_masks(source, masks)
        self.chain, self.source, self.merge = chain, source, merge
        self.examples, self.total_steps = source.sentences, source.tokens
        self.moves, self.width, self.item_size = chain.labels, chain.weights.width, sizeof(Item)

    def sizes(self):
        return self.source.sizes()

    cdef int load(self, Py_ssize_t example) except -1 nogil:
        self.chain.load(self.source, example, self.mask_numbers)
        self.chain.score_all()
        self.first_step, self.steps = self.chain.features.first_token, self.chain.features.length
        if self.mask_numbers:
            self.forbid_dead_ends()
        return 0

    cdef void forbid_dead_ends(self) noexcept nogil:
        """Forbid moves that enter a segment which the masks will not let end, or that end one where they let
        no other start. The beam cannot look ahead to find that out.
        """
        cdef int kind, label, inner = self.chain.inner
        cdef Py_ssize_t token
        cdef int32_t* row
        cdef bint goes_on, opens
        for token in reversed(range(self.steps - 1)):
            row = self.chain.scores + token * self.width
            opens = False
            for label in range(2 * inner, self.moves):
                opens |= row[self.width + label] > FORBIDDING // 2
            for label in range(inner, inner if opens else self.moves - inner):
                row[label] = FORBIDDING
            for kind in range(inner):
                goes_on = token + 2 < self.steps and row[self.width + kind] > FORBIDDING // 2
                if not goes_on and row[self.width + inner + kind] <= FORBIDDING // 2:
                    row[kind] = row[self.moves - inner + kind] = FORBIDDING

    cdef void apply(self, Item* item) noexcept nogil:
        cdef int earlier = earlier_label(item) if self.chain.order == 2 else 0
        item.signature = combine(combine(1, item.move), earlier) | 1ULL << 63 if self.merge else 0

    cdef bint allows(self, const Item* item, int move) noexcept nogil:
        return self.chain.follows(item.move, move) and (item.step + 1 < self.steps or self.chain.follows(move, -1))

    cdef int score(self, const Item** items, int count, int32_t* scores) except -1 nogil:
        cdef int i
        for i in range(count):
            self.score_one(items[i], scores + i * self.width)
        return 0

    cdef inline void score_one(self, const Item* item, int32_t* scores) noexcept nogil:
        cdef int move
        self.chain.score_after(item.step, earlier_label(item), item.move, scores)
        if item.step + 1 < self.steps and self.chain.follows(item.move, -1):
            for move in range(2 * self.chain.inner):
                scores[move] = ILLEGAL
        elif self.chain.inner:
            for move in range(self.moves):
                if not self.allows(item, move):
                    scores[move] = ILLEGAL

    cdef int tally(self, const Item* item, int move, Tally tally, int sign) except -1 nogil:
        self.chain.tally_token(item.step, move, tally, sign)
        return self.chain.tally_context(item.step, earlier_label(item), item.move, move, tally, sign)
