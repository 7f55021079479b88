"""Reads a parser's state as its template says: into feature keys, and into a signature for merging."""

cimport cython

from shardtag.features.keys cimport combine, key_of

import numpy as np

from shardtag.features.templates.parser_template import QUEUE, feature_groups

cdef enum:
    NO_TREE = 99  # unlike any bucket


cdef inline uint64_t bucket(int distance) noexcept nogil:
    return min(distance, 5) + (distance >= 7) + (distance >= 10) + (distance >= 20)


cdef inline uint64_t token_atom(const Features* tokens, int width, int token, int attribute) noexcept nogil:
    cdef uint64_t present = -<uint64_t>(<size_t>token < <size_t>tokens.length)
    return tokens.keys[(token * width + attribute - TOKEN_ATTRIBUTES) & present] & present


cdef inline uint64_t tree_atom(const Tree* tree, int part, int attribute) noexcept nogil:
    """Return an atom that reads one tree, and no token."""
    cdef uint64_t value
    if attribute == LABEL:
        return tree.labels[part]
    if attribute == LEFT_SET or attribute == RIGHT_SET:
        value = tree.left_set if attribute == LEFT_SET else tree.right_set
    elif attribute == SIZE:
        value = bucket(tree.tokens[LAST] - tree.tokens[FIRST])
    else:
        value = bucket(tree.lefts if attribute == LEFTS else tree.rights)
    return NO_TREE if tree.tokens[HEAD] < 0 else value


cdef inline uint64_t distance_atom(const Tree* tree, int token) noexcept nogil:
    return NO_TREE if tree.tokens[HEAD] < 0 else bucket(token - tree.tokens[HEAD])


def flattened(lists):
    """Return all the items, and where each list starts among them."""
    return np.array(sum(lists, []), np.int32), np.cumsum([0, *map(len, lists)], dtype=np.int32)


@cython.final
cdef class StateReader:
    """A parser template in compiled form. It never changes, so threads can share it."""

    def __init__(self, template):
        features = template.actions + template.labels
        atoms = sorted({atom for feature in features for atom in feature.atoms})
        numbers = [[atoms.index(atom) for atom in feature.atoms] for feature in features]
        self.atoms = np.array(atoms, np.int32)
        self.feature_atoms, self.first_feature_atoms = flattened(numbers)
        self.seeds = np.array([key_of(feature.name) for feature in features], np.uint64)
        groups = feature_groups(template)
        group_atoms = [sorted({number for feature in group for number in numbers[feature]}) for group in groups]
        self.group_features, self.first_features = flattened(groups)
        self.group_atoms, self.first_atoms = flattened(group_atoms)
        self.actions, self.attributes = len(template.actions), len(template.tokens.rules)
        self.action_groups = sum([group[0] < self.actions for group in groups])
        # Shifts push a tree down the stack, so whatever is read at some depth matters at every lesser one.
        stack = [atom for atom in atoms if atom.depth != QUEUE and atom.attribute not in (DISTANCE, GAP)]
        deepest = {(atom.part, atom.attribute): atom.depth for atom in stack}
        kernel = sorted([(depth, *read) for read, depth in deepest.items()], reverse=True)
        self.kernel = np.array(kernel, np.int32).reshape(-1, 3)
        self.placed = 1 + max([1] + [atom.depth for atom in atoms if atom.attribute in (DISTANCE, GAP)])

    cdef void read_atoms(self, const State** states, int count, const Features* tokens, Values* atoms) noexcept nogil:
        """Write the hashes of each of `self.atoms`, for up to SIDE_BY_SIDE states."""
        cdef const Tree* trees[DEPTHS][SIDE_BY_SIDE]
        cdef int fronts[SIDE_BY_SIDE]  # of the queues
        cdef const State* below
        cdef Features sentence = tokens[0]
        cdef int i, state, token, depth, part, attribute, width = self.attributes
        cdef uint64_t salt
        cdef uint64_t* out
        for state in range(count):
            below = states[state]
            fronts[state] = below.top.tokens[LAST] + 1
            for depth in range(DEPTHS):
                trees[depth][state] = &below.top
                below = below.below
        for i in range(self.atoms.shape[0]):
            depth, part, attribute, out = self.atoms[i, 0], self.atoms[i, 1], self.atoms[i, 2], atoms[i].of
            # Salted by what they are, atoms can simply be summed.
            salt = <uint64_t>((depth + 2) << 8 | part << 4 | min(attribute, TOKEN_ATTRIBUTES)) * 0x9E3779B97F4A7C15ULL
            if depth < 0:
                for state in range(count):
                    out[state] = combine(salt, token_atom(&sentence, width, fronts[state] + part, attribute))
            elif attribute >= TOKEN_ATTRIBUTES:
                for state in range(count):
                    token = trees[depth][state].tokens[part]
                    out[state] = combine(salt, token_atom(&sentence, width, token, attribute))
            elif attribute == DISTANCE and depth:
                for state in range(count):
                    out[state] = combine(salt, distance_atom(trees[depth][state], trees[depth - 1][state].tokens[HEAD]))
            elif attribute == DISTANCE or attribute == GAP:
                for state in range(count):
                    out[state] = combine(salt, distance_atom(trees[depth][state], fronts[state]))
            else:
                for state in range(count):
                    out[state] = combine(salt, tree_atom(trees[depth][state], part, attribute))

    cdef void read(self, const State* state, const Features* tokens, Values* atoms, uint64_t* keys) noexcept nogil:
        """Write a key for each feature. `atoms` is scratch memory, as long as `self.atoms`."""
        cdef int feature, i
        cdef uint64_t total
        self.read_atoms(&state, 1, tokens, atoms)
        for feature in range(self.seeds.shape[0]):
            total = 0
            for i in range(self.first_feature_atoms[feature], self.first_feature_atoms[feature + 1]):
                total += atoms[self.feature_atoms[i]].of[0]
            keys[feature] = combine(self.seeds[feature], total)

    cdef uint64_t signature(self, State* state, const Features* tokens) noexcept nogil:
        """Return a hash shared by states of one step that no feature or cost tells apart until their top trees go.

        It sets the state's `kernels` from those of the state below, so only the top tree is read.
        """
        cdef const Tree* top = &state.top
        cdef const State* below = state
        cdef uint64_t atom, total = 0
        cdef int _, depth, part, attribute, i = 0, width = self.attributes
        for depth in reversed(range(DEPTHS)):
            while i < self.kernel.shape[0] and self.kernel[i, 0] == depth:
                part, attribute = self.kernel[i, 1], self.kernel[i, 2]
                if attribute >= TOKEN_ATTRIBUTES:
                    atom = token_atom(tokens, width, top.tokens[part], attribute)
                else:
                    atom = tree_atom(top, part, attribute)
                i += 1
                total = chained(total, combine(0x9E3779B97F4A7C15ULL * i, atom))
            state.kernels[depth] = combine(total, state.below.kernels[depth + 1] if depth + 1 < DEPTHS else 0)
        cdef uint64_t signature = combine(combine(state.kernels[0], top.tokens[FIRST]), top.tokens[LAST])
        for _ in range(self.placed):
            signature = combine(signature, below.top.tokens[HEAD])
            below = below.below
        return signature | 1ULL << 63
