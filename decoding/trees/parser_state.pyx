"""Reads a parser's state as its template says: into feature keys, and into a signature for merging."""

cimport cython

from shardtag.features.keys cimport combine, key_of

import numpy as np

from shardtag.features.templates.parser_template import QUEUE, feature_groups

cdef enum:
    NO_TREE = 99  # unlike any bucket


cdef inline uint64_t bucket(int distance) noexcept nogil:
    return min(distance, 5) + (distance >= 7) + (distance >= 10) + (distance >= 20)


cdef inline uint64_t atom_of(const Tree** trees, const Features* tokens, int width, const int32_t* atom) noexcept nogil:
    cdef int depth = atom[0], part = atom[1], attribute = atom[2]
    cdef int token, front = trees[0].tokens[LAST] + 1  # of the queue
    cdef const Tree* tree = trees[max(depth, 0)]
    cdef bint present
    if attribute >= TOKEN_ATTRIBUTES:
        token = front + part if depth < 0 else tree.tokens[part]
        present = <size_t>token < <size_t>tokens.length
        return tokens.keys[(token * width + attribute - TOKEN_ATTRIBUTES) * present] * present
    if attribute == LABEL:
        return tree.labels[part]
    if tree.tokens[HEAD] < 0:
        return NO_TREE
    if attribute == LEFTS or attribute == RIGHTS:
        return bucket(tree.lefts if attribute == LEFTS else tree.rights)
    if attribute == LEFT_SET or attribute == RIGHT_SET:
        return tree.left_set if attribute == LEFT_SET else tree.right_set
    if attribute == SIZE:
        return bucket(tree.tokens[LAST] - tree.tokens[FIRST])
    if attribute == DISTANCE and depth:
        return bucket(trees[depth - 1].tokens[HEAD] - tree.tokens[HEAD])
    return bucket(front - tree.tokens[HEAD])


cdef inline void find_trees(const State* state, const Tree** trees) noexcept nogil:
    cdef int depth
    for depth in range(DEPTHS):
        trees[depth] = &state.top
        state = state.below


def flattened(lists):
    """Return all the items, and where each list starts among them."""
    return np.array(sum(lists, []), np.int32), np.cumsum([0, *map(len, lists)], dtype=np.int32)


@cython.final
cdef class StateReader:
    """A parser template in compiled form. It never changes, so threads can share it."""

    def __init__(self, template):
        features = template.actions + template.labels
        atoms = sorted({atom for feature in features for atom in feature.atoms})
        numbers = [[atoms.index(atom) + 1 for atom in feature.atoms] for feature in features]
        self.atoms = np.array(atoms, np.int32)
        self.features = np.array([row + [0] * (MOST_ATOMS - len(row)) for row in numbers], np.int32)
        self.seeds = np.array([key_of(feature.name) for feature in features], np.uint64)
        groups = feature_groups(template)
        group_atoms = [sorted({number for feature in group for number in numbers[feature]}) for group in groups]
        self.group_features, self.first_features = flattened(groups)
        self.group_atoms, self.first_atoms = flattened(group_atoms)
        self.actions, self.attributes = len(template.actions), len(template.tokens.rules)
        # Shifts push a tree down the stack, so whatever is read at some depth matters at every lesser one.
        stack = [atom for atom in atoms if atom.depth != QUEUE and atom.attribute not in (DISTANCE, GAP)]
        kernel = {(depth, atom.part, atom.attribute) for atom in stack for depth in range(atom.depth + 1)}
        self.kernel = np.array(sorted(kernel), np.int32).reshape(-1, 3)
        self.placed = 1 + max([1] + [atom.depth for atom in atoms if atom.attribute in (DISTANCE, GAP)])

    cdef void read_atoms(self, const State* state, const Features* tokens, uint64_t* atoms) noexcept nogil:
        """Write a 0, and then a hash for each of `self.atoms`."""
        cdef const Tree* trees[DEPTHS]
        cdef const int32_t* atom = &self.atoms[0, 0]
        cdef int i, width = self.attributes
        cdef uint64_t salt
        find_trees(state, trees)
        atoms[0] = 0
        for i in range(self.atoms.shape[0]):
            # Salted by what they are, atoms can simply be summed.
            salt = (atom[3 * i] + 2) << 8 | atom[3 * i + 1] << 4 | min(atom[3 * i + 2], TOKEN_ATTRIBUTES)
            atoms[i + 1] = combine(salt * 0x9E3779B97F4A7C15ULL, atom_of(trees, tokens, width, atom + 3 * i))

    cdef void read(self, const State* state, const Features* tokens, uint64_t* atoms, uint64_t* keys) noexcept nogil:
        """Write a key for each feature. `atoms` is scratch memory, one longer than `self.atoms`."""
        cdef int i
        self.read_atoms(state, tokens, atoms)
        for i in range(self.seeds.shape[0]):
            keys[i] = self.key(i, atoms)

    cdef uint64_t signature(self, const State* state, const Features* tokens) noexcept nogil:
        """Return a hash shared by states of one step that no feature or cost tells apart until their top trees go."""
        cdef const Tree* trees[DEPTHS]
        cdef uint64_t signature = combine(combine(1, state.top.tokens[FIRST]), state.top.tokens[LAST])
        cdef int i, width = self.attributes
        find_trees(state, trees)
        for i in range(self.placed):
            signature = combine(signature, trees[i].tokens[HEAD])
        for i in range(self.kernel.shape[0]):
            signature += combine(0x9E3779B97F4A7C15ULL * (i + 1), atom_of(trees, tokens, width, &self.kernel[i, 0]))
        return signature | 1ULL << 63
