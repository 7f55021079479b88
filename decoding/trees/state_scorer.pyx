"""Sums the weights of parser states' features, and remembers those sums for each group of features.

The states of a beam, and those of one step and the next, mostly share their top words or whole trees. So most groups
have been summed before, and only the others' rows are fetched. The scores are exactly those of summing every row.
"""

cimport cython
from libc.string cimport memset

from shardtag.decoding.trees.parser_state cimport SIDE_BY_SIDE, signatures_of, sum_of
from shardtag.features.keys cimport combine, survives_dropout

cdef enum:
    KINDS = 4  # of move; an A line has weights for those alone
    MOST_REMEMBERED = 1 << 17  # numbers, so that they stay in the processor's cache


@cython.final
cdef class StateScorer:
    def __cinit__(self, Weights weights not None, StateReader reader not None):
        self.weights, self.reader = weights, reader
        self.groups = reader.first_features.shape[0] - 1
        self.sum_memory, self.value_memory, self.zero_memory, self.key_memory = Buffer(), Buffer(), Buffer(), Buffer()
        self.row_memory, self.offset_memory, self.missing_memory = Buffer(), Buffer(), Buffer()
        cdef size_t size = (reader.atoms.shape[0] + reader.seeds.shape[0]) * sizeof(Values)
        self.atoms = <Values*>memset(self.value_memory.reserve(size), 0, size)
        self.totals = self.atoms + reader.atoms.shape[0]
        size = weights.width * sizeof(int32_t)
        self.zeros = <int32_t*>memset(self.zero_memory.reserve(size), 0, size)

    cdef void forget(self) noexcept nogil:
        """Clear the cached sums. Call it when the weights or the dropout may have changed."""
        self.era += 1
        self.used = 0

    cdef int score(self, const State** states, int count, const Features* tokens, int32_t* scores) except -1 nogil:
        """Write a row of scores for each state."""
        cdef int side_by_side, group, _, kind, first = 0
        cdef int groups = self.groups, actions = self.reader.action_groups, width = self.weights.width
        cdef uint32_t* offsets = <uint32_t*>self.offset_memory.reserve(count * groups * sizeof(uint32_t))
        cdef int32_t kinds[KINDS]
        self.keys = <uint64_t*>self.key_memory.reserve(count * self.reader.seeds.shape[0] * sizeof(uint64_t))
        self.missing = <Missing*>self.missing_memory.reserve(count * groups * sizeof(Missing))
        self.key_count = self.missed = 0
        if self.used > MOST_REMEMBERED:
            self.forget()
        cdef size_t kept = self.used
        # Group by group, so that the loops over a group's atoms and features can be predicted.
        while first < count:
            side_by_side = min(count - first, SIDE_BY_SIDE)
            self.reader.read_atoms(states + first, side_by_side, tokens, self.atoms)
            for group in range(groups):
                self.recall(group, side_by_side, offsets + first * groups + group)
            first += side_by_side
        cdef int32_t* sums = <int32_t*>self.sum_memory.grow(self.used * sizeof(int32_t), kept * sizeof(int32_t))
        self.work_out(sums)
        for _ in range(count):
            sum_at(sums, offsets + actions, groups - actions, width, scores)
            memset(kinds, 0, sizeof(kinds))
            for group in range(actions):
                for kind in range(KINDS):
                    kinds[kind] += sums[<size_t>offsets[group] + kind]
            for kind in range(KINDS):
                scores[kind] += kinds[kind]
            offsets += groups
            scores += width
        return 0

    cdef inline void recall(self, int group, int count, uint32_t* offsets) noexcept nogil:
        """Write where each state's sum of a group is, and list the sums that are missing."""
        cdef Values atoms = signatures_of(self.atoms, &self.reader.group_atoms[0], &self.reader.first_atoms[group])
        cdef uint32_t size = KINDS if group < self.reader.action_groups else self.weights.width
        cdef uint32_t offset, is_missing, used = self.used
        cdef uint64_t signature, salt = (self.era * self.groups + group) * 0x9E3779B97F4A7C15ULL
        cdef Remembered* slot
        cdef int state, missed = 0
        cdef int missing[SIDE_BY_SIDE]
        for state in range(count):
            signature = combine(salt, atoms.of[state])
            slot = &self.slots[signature % SLOTS]
            # Without a branch, which would often be mispredicted.
            is_missing = slot.signature != signature
            offset = slot.offset ^ ((slot.offset ^ used) & -is_missing)
            slot.signature, slot.offset = signature, offset
            offsets[state * self.groups] = offset
            missing[missed] = state
            missed += is_missing
            used += size * is_missing
        self.used = used
        if missed:
            self.add_keys(group, missing, offsets, missed)

    cdef inline void add_keys(self, int group, const int* states, const uint32_t* offsets, int count) noexcept nogil:
        """List a group's sums for some states, with the keys that dropout leaves."""
        cdef const int32_t* features = &self.reader.group_features[self.reader.first_features[group]]
        cdef const uint64_t* seeds = &self.reader.seeds[0]
        cdef const int32_t* bounds = &self.reader.first_feature_atoms[0]
        cdef int i, state, size = self.reader.first_features[group + 1] - self.reader.first_features[group]
        cdef uint64_t draw = self.draw, threshold = self.dropout_threshold
        cdef uint64_t* key = self.keys + self.key_count
        cdef Values* totals = self.totals
        cdef bint has_labels = group >= self.reader.action_groups
        for i in range(size):
            totals[i] = sum_of(self.atoms, &self.reader.feature_atoms[0], bounds + features[i])
        for state in states[:count]:
            for i in range(size):
                key[0] = combine(seeds[features[i]], totals[i].of[state])
                key += not threshold or survives_dropout(key[0], draw, threshold)
            self.missing[self.missed] = Missing(offsets[state * self.groups], key - self.keys, has_labels)
            self.missed += 1
        self.weights.prefetch_keys(self.keys + self.key_count, key - self.keys - self.key_count)
        self.key_count = key - self.keys

    cdef int work_out(self, int32_t* sums) except -1 nogil:
        cdef Row* rows = <Row*>self.row_memory.reserve(self.key_count * sizeof(Row))
        cdef const Missing* missing
        cdef uint32_t first = 0
        cdef int i
        # All the look-ups at once, so that their cache misses overlap.
        self.weights.find(self.keys, self.key_count, rows)
        for i in range(self.missed):
            missing = self.missing + i
            if missing.has_labels:
                self.weights.sum(rows + first, missing.end - first, self.zeros, sums + missing.offset)
            else:
                memset(sums + missing.offset, 0, KINDS * sizeof(int32_t))
                self.weights.sum_first(rows + first, missing.end - first, sums + missing.offset)
            first = missing.end
        return 0
