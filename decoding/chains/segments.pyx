"""Viterbi for segments of many kinds, as a joint segmenter and tagger has them, in 16 bits (segment_kernels.h).

Its results equal those of viterbi.pyx, including ties. Scores are whole steps of Frozen weights. One that is masked, or
that trails the best by too much for 16 bits, is raised to a floor. That only flatters the paths through it, so a best
path that keeps above the floor is truly the best. Any other sentence is left to viterbi.pyx.
"""

from libc.stdint cimport INT16_MAX, int16_t, int32_t, uint16_t, uint64_t
from libc.string cimport memcpy, memset

from shardtag.text.buffer cimport Buffer
from shardtag.decoding.chains.exact cimport Exact
from shardtag.decoding.interrupts cimport poll
from shardtag.features.source cimport Features, FeatureSource
from shardtag.features.weights.base cimport ONE
from shardtag.features.weights.frozen cimport Frozen, Rows

import numpy as np

from shardtag.decoding.chains.chain import AVOIDED

cdef extern from * nogil:
    """
    #define KERNELS "shardtag/decoding/chains/segment_kernels.h"
    #include "shardtag/features/lanes.h"
    #define search_segments(...) DISPATCH(search_segments, __VA_ARGS__)
    """
    enum: MOST_RULES, GROUPS, CACHED, SCORE_LIMIT, FLOOR, LONGEST_RUN

    ctypedef struct Group:
        int count, deciding
        int rules[MOST_RULES]

    ctypedef struct Emissions:
        int16_t* cache
        Rows rows
        int rules
        Group loose
        Group groups[GROUPS]

    ctypedef struct Segments:
        Emissions* emissions
        int run
        int firsts[4]
        int16_t largest
        const int16_t* within
        const int16_t* across
        const int16_t* backward
        const int16_t* gains
        const int16_t* ceilings

    ctypedef struct Sentence:
        Py_ssize_t length
        const uint64_t* keys
        const int32_t* masks
        int16_t* scores

    bint search_segments(const Segments* segments, const Sentence* sentence, uint16_t* path)


def fits(weights, structure, int rules):
    """Return whether this search can decode a first-order model whose tokens each have exactly so many features."""
    if not isinstance(weights, Frozen) or weights.narrow or not structure.inner:
        return False
    cdef Frozen frozen = weights
    small = rules <= MOST_RULES and frozen.labels - 3 * structure.inner <= LONGEST_RUN
    most = max(rules + 1, 4) * frozen.largest  # that a token can add to a score, or a bound on a rival
    return small and most < 2 * SCORE_LIMIT and most + (AVOIDED >> frozen.rows.shift) <= FLOOR


cdef class SegmentSearch:
    """A faster way to the results of a Viterbi `chain`, under its weights and masks. Each thread needs its own."""

    cdef readonly Py_ssize_t referred  # how many sentences it has left to the chain
    cdef Exact chain
    cdef Segments segments
    cdef const Py_ssize_t[::1] places  # of each label in a row of scores
    cdef Buffer emission_memory, cache_memory, transition_memory, ceiling_memory, score_memory

    def __cinit__(self, Exact chain not None, structure, int rules, groups):
        """`groups` has two RuleGroups, whose sums are to be cached."""
        if not fits(chain.weights, structure, rules) or structure.inner != chain.inner:
            raise ValueError("the labels do not fit the weights")
        self.chain = chain
        self.emission_memory, self.cache_memory, self.transition_memory = Buffer(), Buffer(), Buffer()
        self.ceiling_memory, self.score_memory = Buffer(), Buffer()
        inner, singles = chain.inner, chain.labels - 3 * chain.inner
        run = self.segments.run = (singles + 15) & ~15
        self.segments.firsts = [0, inner, 2 * inner, 2 * inner + singles]
        sizes = inner, inner, singles, inner
        self.places = np.concatenate([part * run + np.arange(size) for part, size in enumerate(sizes)])
        self.prepare_emissions(chain.weights, rules, groups)
        self.prepare_transitions(chain.weights, structure)

    cdef prepare_emissions(self, Frozen weights, int rules, groups):
        cdef Emissions* emissions = <Emissions*>self.emission_memory.reserve(sizeof(Emissions))
        self.segments.emissions = <Emissions*>memset(emissions, 0, sizeof(Emissions))
        emissions.cache = <int16_t*>self.cache_memory.reserve(CACHED * weights.rows.stride * sizeof(int16_t))
        emissions.rows, emissions.rules = weights.rows, rules
        grouped = [rule for group in groups for rule in group.deciding + group.decided]
        loose = [rule for rule in range(rules) if rule not in grouped]
        if len(groups) != GROUPS or len(grouped) + len(loose) != rules:
            raise ValueError("the groups do not fit the rules")
        emissions.loose = group_of([], loose)
        for number, group in enumerate(groups):
            emissions.groups[number] = group_of(group.deciding, group.decided)

    cdef prepare_transitions(self, Frozen weights, structure):
        run, places = self.segments.run, np.asarray(self.places)
        steps = np.zeros((4 * run, 4 * run), np.int16)
        if structure.transitions:
            rows = np.array([weights.row(key) for key in structure.label_keys])
            steps[np.ix_(places, places)] = rows * (ONE >> weights.rows.shift)
        middle, end, beginning = np.arange(run), run + np.arange(run), 3 * run + np.arange(run)
        within = [steps[middle, middle], steps[beginning, middle], steps[middle, end], steps[beginning, end]]
        across = steps[run : 3 * run, 2 * run :]
        to_openers = steps[run : 3 * run, places[2 * self.chain.inner :]]
        gains = np.array([(to_openers - leader).max(axis=1) for leader in to_openers])
        np.fill_diagonal(gains, 1)  # so that the leader is among its own rivals
        cdef const int16_t[::1] tables = np.concatenate([within, across, across.T, gains], axis=None)
        cdef size_t size = tables.shape[0] * sizeof(int16_t), square = across.size
        self.segments.within = <int16_t*>memcpy(self.transition_memory.reserve(size), &tables[0], size)
        self.segments.across = self.segments.within + 4 * self.segments.run
        self.segments.backward = self.segments.across + square
        self.segments.gains = self.segments.backward + square
        self.segments.largest = weights.largest

    def decode(self, FeatureSource source not None, const int32_t[::1] masks=None):
        """Return the best label of every token. `masks` has the number of each token's mask, by default 0."""
        cdef const int32_t* numbers = self.chain.checked_masks(source, masks)
        result = np.empty(source.tokens, np.uint16)
        cdef uint16_t[::1] labels = result
        cdef Py_ssize_t i
        cdef Features features
        self.prepare_ceilings()
        with nogil:
            for i in range(source.sentences):
                poll()
                source.load(i, &features)
                if features.length and not self.search(&features, numbers, &labels[features.first_token]):
                    self.referred += 1
                    self.chain.load(source, i, numbers)
                    self.chain.best(&labels[features.first_token])
        return result

    cdef int prepare_ceilings(self) except -1:
        """Turn the chain's masks, whose penalties are 0, AVOIDED or FORBIDDEN, into the highest scores allowed."""
        cdef Py_ssize_t i, mask, masks = self.chain.masks.shape[0], width = 4 * self.segments.run
        cdef int16_t* ceilings = <int16_t*>self.ceiling_memory.reserve(masks * width * sizeof(int16_t))
        for i in range(masks * width):
            ceilings[i] = FLOOR
        for mask in range(masks):
            for i in range(self.chain.labels):
                if not self.chain.masks[mask, i]:
                    ceilings[mask * width + self.places[i]] = INT16_MAX
        self.segments.ceilings = ceilings
        return 0

    cdef int search(self, const Features* features, const int32_t* numbers, uint16_t* path) except -1 nogil:
        if features.values or features.starts[features.length] != features.length * self.segments.emissions.rules:
            raise ValueError("every token needs one feature for each rule")
        cdef size_t size = features.length * 4 * self.segments.run * sizeof(int16_t)
        cdef const int32_t* masks = numbers + features.first_token if numbers else NULL
        cdef int16_t* scores = <int16_t*>self.score_memory.reserve(size)
        cdef Sentence sentence = Sentence(features.length, features.keys, masks, scores)
        return search_segments(&self.segments, &sentence, path)


cdef Group group_of(list deciding, list others):
    cdef Group group
    group.count, group.deciding = len(deciding) + len(others), len(deciding)
    for number, rule in enumerate(deciding + others):
        group.rules[number] = rule
    return group
