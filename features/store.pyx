"""Looks up, sums and changes weights. They are fixed-point numbers, and stop growing at MAX_WEIGHT either way.

A row lists its labels while it has few and becomes a plain array when it has many, so frequent
features are added by vector and rare ones take little room. Reading is safe across threads.
"""

cimport cython
from libc.string cimport memset

import numpy as np

cdef extern from *:
    """
    #define sum_rows(...) DISPATCH(sum_rows, __VA_ARGS__)
    """
    size_t home(uint64_t key, size_t slot_count) nogil
    void find_rows(const Slot*, size_t slot_count, const Weight* arena, const uint64_t* keys, size_t count, Row*) nogil
    void sum_rows(const Weight* arena, const Row*, size_t count, const int32_t* start, int32_t* out, int width) nogil
    void fetch_rows(const Weight* arena, const Row*, size_t count, int width) nogil
    void __builtin_prefetch(const void* address) nogil
    int __builtin_ctz(unsigned bits) nogil
    bint use_avx2

UNIT = ONE
WEIGHT_LIMIT = MAX_WEIGHT
VECTOR_PATH = "avx2" if use_avx2 else "portable"


cdef inline int32_t within_limit(double value) noexcept nogil:
    return <int32_t>min(max(value, -<double>MAX_WEIGHT), <double>MAX_WEIGHT)


@cython.final
cdef class Store:
    """A hash table from feature keys to rows of weights, one per label, filled from a Table's "weight" array."""

    def __cinit__(self, table, int labels):
        cdef const uint64_t[::1] keys = table.keys
        cdef const uint16_t[::1] sizes = table.sizes, columns = table.labels
        cdef const int32_t[::1] values = table["weight"]
        if not 0 < labels < DENSE or (columns.shape[0] and table.labels.max() >= labels):
            raise ValueError("a weight's label is out of range")
        self.labels, self.width = labels, padded(labels)
        self.most_sparse = max(self.width // 8, 4) if self.width > 8 else 2
        self.slot_memory, self.spare_slot_memory, self.arena_memory = Buffer(), Buffer(), Buffer()
        cdef Py_ssize_t i, j, first = 0, room = 0
        cdef Slot* slot
        cdef Weight* weights
        with nogil:
            self.resize(GROUP * (keys.shape[0] // 2 + 256))
            for i in range(keys.shape[0]):
                room += sizes[i] if sizes[i] <= self.most_sparse else self.width // 2 + 4
            # Room to learn in costs nothing until it is touched.
            self.arena = <Weight*>self.arena_memory.reserve(2 * room * sizeof(Weight))
            for i in range(keys.shape[0]):
                slot = self.slot_of(keys[i])
                slot.key = keys[i]
                slot.row = Row(0, 0, 0)
                self.make_room(&slot.row, sizes[i])
                weights = self.arena + slot.row.offset
                if slot.row.capacity == DENSE:
                    for j in range(first, first + sizes[i]):
                        (<int32_t*>weights)[columns[j]] = saturated(values[j])
                else:
                    for j in range(sizes[i]):
                        weights[j] = Weight(columns[first + j], saturated(values[first + j]))
                    slot.row.size = sizes[i]
                first += sizes[i]
            self.row_count = keys.shape[0]

    def row(self, uint64_t key):
        """A key's weight for each label, as floats."""
        cdef int32_t[::1] out = np.zeros(self.width, np.int32)
        self.sum(&self.slot_of(key).row, 1, &out[0], &out[0])
        return out.base[: self.labels] / ONE

    cdef inline Slot* slot_of(self, uint64_t key) noexcept nogil:
        """The key's slot, or the empty one where it belongs."""
        cdef Slot* group = self.slots + home(key, self.slot_count)
        cdef int i, ends
        while True:
            # A whole group at once: a branch for each slot would be mispredicted half the time.
            ends = 0
            for i in range(GROUP):
                ends |= ((group[i].key == key) | (group[i].row.capacity == 0)) << i
            if ends:
                return group + __builtin_ctz(ends)
            group += GROUP
            if group == self.slots + self.slot_count:
                group = self.slots

    cdef inline void prefetch(self, uint64_t key) noexcept nogil:
        __builtin_prefetch(self.slots + home(key, self.slot_count))

    cdef void find(self, const uint64_t* keys, Py_ssize_t count, Row* rows) noexcept nogil:
        """Look up many keys at once, which lets their cache misses overlap."""
        find_rows(self.slots, self.slot_count, self.arena, keys, count, rows)

    cdef void prefetch_rows(self, const Row* rows, Py_ssize_t count) noexcept nogil:
        fetch_rows(self.arena, rows, count, self.width)

    cdef void add_times(self, Row row, double factor, int32_t* out) noexcept nogil:
        """out += factor * row, for a feature whose value is not 1."""
        cdef const Weight* weights = self.arena + row.offset
        cdef int i
        for i in range(self.labels if row.capacity == DENSE else 0):
            out[i] += within_limit(factor * (<const int32_t*>weights)[i])
        for i in range(row.size):
            out[weights[i].label] += within_limit(factor * weights[i].value)

    cdef void sum(self, const Row* rows, Py_ssize_t count, const int32_t* start, int32_t* out) noexcept nogil:
        """out = start + the sum of the rows. Both arrays are `width` long, and may be the same."""
        sum_rows(self.arena, rows, count, start, out, self.width)

    cdef int32_t get(self, uint64_t key, uint32_t label) noexcept nogil:
        cdef int32_t* value = self.value_of(self.slot_of(key).row, label)
        return value[0] if value else 0

    cdef int32_t add(self, uint64_t key, uint32_t label, int64_t change) except? -1 nogil:
        """Add to one weight, up to MAX_WEIGHT either way, and return the change that was made."""
        cdef Slot* slot = self.slot_of(key)
        if not slot.row.capacity:
            self.row_count += 1
            if 10 * self.row_count > 7 * self.slot_count:
                self.resize(2 * self.slot_count)
                slot = self.slot_of(key)
            slot.key = key
        cdef int32_t* value = self.value_of(slot.row, label)
        if value == NULL:
            if slot.row.size == slot.row.capacity:
                self.make_room(&slot.row, slot.row.size + slot.row.size // 2 + 2)
            if slot.row.capacity != DENSE:
                self.arena[slot.row.offset + slot.row.size] = Weight(label, 0)
                slot.row.size += 1
            value = self.value_of(slot.row, label)
        cdef int32_t before = value[0]
        value[0] = saturated(before + change)
        return value[0] - before

    cdef int make_room(self, Row* row, int size) except -1 nogil:
        """Move a sparse row to the end of the arena, with room for `size` weights."""
        cdef bint dense = size > self.most_sparse
        cdef size_t offset = (self.arena_used + 3) & ~<size_t>3 if dense else self.arena_used
        cdef size_t end = offset + (self.width // 2 if dense else size)
        cdef int i
        if end >> 32:
            with gil:
                raise MemoryError("the weights exceed 32 GB")
        self.arena = <Weight*>self.arena_memory.grow(end * sizeof(Weight), self.arena_used * sizeof(Weight))
        self.arena_used = end
        cdef Weight* old = self.arena + row.offset
        cdef Weight* new = self.arena + offset
        if dense:
            memset(new, 0, self.width * sizeof(int32_t))
            for i in range(row.size):
                (<int32_t*>new)[old[i].label] = old[i].value
            row[0] = Row(offset, 0, DENSE)
        else:
            for i in range(row.size):
                new[i] = old[i]
            row[0] = Row(offset, row.size, size)
        return 0

    cdef int resize(self, size_t slot_count) except -1 nogil:
        cdef Slot* old = self.slots
        cdef size_t i, old_count = self.slot_count
        self.slots = <Slot*>self.spare_slot_memory.reserve(slot_count * sizeof(Slot))
        self.slot_count = slot_count
        memset(self.slots, 0, slot_count * sizeof(Slot))
        for i in range(old_count):
            if old[i].row.capacity:
                self.slot_of(old[i].key)[0] = old[i]
        with gil:
            self.slot_memory, self.spare_slot_memory = self.spare_slot_memory, Buffer()
        return 0
