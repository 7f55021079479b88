cimport cython
from libc.stdint cimport int32_t, uint16_t, uint64_t

from shardtag.decoding.system cimport Item
from shardtag.features.source cimport Features

# In the order of the names in features/templates/parser_template.py.
cdef enum:
    HEAD, L1, L2, R1, R2, LL, RR, FIRST, LAST, PARTS
cdef enum:
    LABEL, LEFTS, RIGHTS, LEFT_SET, RIGHT_SET, SIZE, DISTANCE, GAP, TOKEN_ATTRIBUTES
cdef enum:
    DEPTHS = 4
    SIDE_BY_SIDE = 8  # states that are read at once

# What features may read of a tree. A part that it lacks is token -1.
cdef struct Tree:
    int32_t tokens[PARTS]
    uint16_t labels[RR + 1]  # the atoms of the arcs that attached the parts
    uint16_t lefts, rights
    uint64_t left_set, right_set  # a bit for each label

# The stack is a chain of states, each with its top tree. It ends in the first state, which has none.
cdef struct State:
    Item item
    const State* below
    const Item* origin  # the shift that began the top tree
    Tree top
    uint64_t kernels[DEPTHS]  # for each depth, a hash of what could be read of this stack if its top lay so deep

# A value for each of the states that are read at once.
cdef struct Values:
    uint64_t of[SIDE_BY_SIDE]


@cython.final
cdef class StateReader:
    cdef const int32_t[:, ::1] atoms, kernel  # each is a depth, a part and an attribute
    cdef const uint64_t[::1] seeds
    # Feature f has feature_atoms[first_feature_atoms[f]] up to the next feature's first.
    cdef const int32_t[::1] feature_atoms, first_feature_atoms
    # Likewise, the features and the atoms of each group. The groups of A lines come first.
    cdef const int32_t[::1] group_features, first_features, group_atoms, first_atoms
    cdef int actions, action_groups, attributes
    cdef int placed  # how many trees, from the top, have the place of their head read

    cdef void read_atoms(self, const State** states, int count, const Features* tokens, Values* atoms) noexcept nogil
    cdef void read(self, const State* state, const Features* tokens, Values* atoms, uint64_t* keys) noexcept nogil
    cdef uint64_t signature(self, State* state, const Features* tokens) noexcept nogil


cdef inline Values sum_of(const Values* atoms, const int32_t* numbers, const int32_t* bounds) noexcept nogil:
    """Sum the atoms that `numbers` lists from bounds[0] up to bounds[1]."""
    cdef Values total = atoms[numbers[bounds[0]]]
    cdef int i, state
    for i in range(bounds[0] + 1, bounds[1]):
        for state in range(SIDE_BY_SIDE):
            total.of[state] += atoms[numbers[i]].of[state]
    return total


cdef inline Values signatures_of(const Values* atoms, const int32_t* numbers, const int32_t* bounds) noexcept nogil:
    """Likewise, but unlike sums, these differ when two atoms swap their values."""
    cdef Values total = atoms[numbers[bounds[0]]]
    cdef int i, state
    for i in range(bounds[0] + 1, bounds[1]):
        for state in range(SIDE_BY_SIDE):
            total.of[state] = chained(total.of[state], atoms[numbers[i]].of[state])
    return total


cdef inline uint64_t chained(uint64_t signature, uint64_t atom) noexcept nogil:
    """Extend a signature by a hashed atom, with no multiplication, which vectors lack."""
    return (signature ^ signature >> 29) + atom
