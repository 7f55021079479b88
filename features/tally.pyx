"""A Tally sums sparse vectors: it is a hash table with an integer and a float for each feature key and label."""

cimport cython
from libc.stdint cimport uint16_t
from libc.string cimport memset

import numpy as np

from shardtag.features.arrays import new_array
from shardtag.features.table import Table

cdef extern from *:
    void __builtin_prefetch(const void* address) nogil

cdef enum:
    FIRST_BITS = 13
    LOOK_AHEAD = 12
    RANGE = 16  # values of a key's first byte that one thread sorts at a time


cdef inline uint64_t hash_of(uint64_t key, uint32_t label) noexcept nogil:
    # Neighbouring features share the high bits of their keys, and must not share a slot.
    return (key + label) * 0x9E3779B97F4A7C15ULL


cdef inline bint precedes(const Entry* a, const Entry* b) noexcept nogil:
    return a.key < b.key or (a.key == b.key and a.label < b.label)


@cython.final
cdef class Tally:
    def __cinit__(self):
        self.entry_memory, self.index_memory = Buffer(), Buffer()
        self.clear()

    cdef int clear(self) except -1 nogil:
        self.size = 0
        return self.reindex(FIRST_BITS)

    cdef int reindex(self, int bits) except -1 nogil:
        cdef size_t slot, slots = <size_t>1 << bits
        cdef Py_ssize_t i
        cdef uint64_t code
        self.index_bits = bits
        self.entries = <Entry*>self.entry_memory.grow(slots // 2 * sizeof(Entry), self.size * sizeof(Entry))
        self.index = <uint32_t*>self.index_memory.reserve(slots * sizeof(uint32_t))
        memset(self.index, 0, slots * sizeof(uint32_t))
        for i in range(self.size):
            code = hash_of(self.entries[i].key, self.entries[i].label)
            slot = code >> (64 - bits)
            while self.index[slot]:
                slot = (slot + 1) & (slots - 1)
            self.index[slot] = code << bits | (i + 1)
        return 0

    cdef int add(self, uint64_t key, uint32_t label, int32_t count, double value) except -1 nogil:
        cdef uint64_t code = hash_of(key, label)
        cdef size_t slot = code >> (64 - self.index_bits), slots = <size_t>1 << self.index_bits
        cdef uint32_t mark = code << self.index_bits  # spares a cache miss for each entry that is not ours
        cdef Entry* entry
        while self.index[slot]:
            if self.index[slot] ^ mark < slots:
                entry = self.entries + (self.index[slot] ^ mark) - 1
                if entry.key == key and entry.label == label:
                    entry.count += count
                    entry.value += value
                    return 0
            slot = (slot + 1) & (slots - 1)
        self.entries[self.size] = Entry(key, label, count, value)
        self.size += 1
        self.index[slot] = mark | self.size
        if 2 * <size_t>self.size == slots:
            self.reindex(self.index_bits + 1)
        return 0

    cdef int add_all(self, const Entry* entries, Py_ssize_t count) except -1 nogil:
        """Add many entries at once, so that their cache misses overlap: first in the index, then among the entries."""
        cdef Py_ssize_t i
        cdef uint64_t code
        cdef uint32_t number
        for i in range(-2 * LOOK_AHEAD, count):
            if i + 2 * LOOK_AHEAD < count:
                code = hash_of(entries[i + 2 * LOOK_AHEAD].key, entries[i + 2 * LOOK_AHEAD].label)
                __builtin_prefetch(self.index + (code >> (64 - self.index_bits)))
            if 0 <= i + LOOK_AHEAD < count:
                code = hash_of(entries[i + LOOK_AHEAD].key, entries[i + LOOK_AHEAD].label)
                number = self.index[code >> (64 - self.index_bits)] & ((<size_t>1 << self.index_bits) - 1)
                __builtin_prefetch(self.entries + number - 1)
            if i >= 0:
                self.add(entries[i].key, entries[i].label, entries[i].count, entries[i].value)
        return 0

    def take(self, map=map):
        """Empty the tally into a Table with the arrays "count" and "value". `map` sorts its ranges of keys."""
        self.index_memory = Buffer()
        cdef Buffer memory = Buffer()
        cdef Entry* spare = <Entry*>memory.reserve(self.size * sizeof(Entry))
        cdef Entry* entries = self.entries
        cdef Py_ssize_t i, rows = 0
        cdef Py_ssize_t[::1] ends = np.zeros(257, np.intp)
        with nogil:
            distribute(entries, spare, self.size, 56, &ends[1])

        def sort_range(Py_ssize_t first):
            cdef Py_ssize_t i
            with nogil:
                for i in range(first, first + RANGE):
                    sort(entries + ends[i], spare + ends[i], ends[i + 1] - ends[i], 48)

        list(map(sort_range, range(0, 256, RANGE)))
        with nogil:
            for i in range(self.size):
                rows += i == 0 or entries[i].key != entries[i - 1].key
        memory = None
        cdef uint64_t[::1] keys = new_array(rows, np.uint64)
        cdef uint16_t[::1] sizes = new_array(rows, np.uint16), labels = new_array(self.size, np.uint16)
        cdef int32_t[::1] counts = new_array(self.size, np.int32)
        cdef double[::1] values = new_array(self.size, np.float64)
        with nogil:
            rows = 0
            for i in range(self.size):
                rows += i == 0 or entries[i].key != entries[i - 1].key
                keys[rows - 1] = entries[i].key
                sizes[rows - 1] += 1
                labels[i] = entries[i].label
                counts[i] = entries[i].count
                values[i] = entries[i].value
        self.entry_memory = Buffer()
        self.clear()
        return Table(keys.base, sizes.base, labels.base, {"count": counts.base, "value": values.base})


cdef inline unsigned digit(const Entry* entry, int shift) noexcept nogil:
    """Return one byte of the key, or below shift 0, of the label."""
    return (entry.key >> shift if shift >= 0 else entry.label >> (16 + shift)) & 255


cdef void distribute(Entry* entries, Entry* spare, Py_ssize_t size, int shift, Py_ssize_t* ends) noexcept nogil:
    """Order the entries by one digit, and note where those of each of its 256 values end."""
    cdef Py_ssize_t i, value, start = 0
    memset(ends, 0, 256 * sizeof(Py_ssize_t))
    for i in range(size):
        ends[digit(entries + i, shift)] += 1
        spare[i] = entries[i]
    for i in range(256):
        ends[i], start = start, start + ends[i]
    for i in range(size):
        value = digit(spare + i, shift)
        entries[ends[value]] = spare[i]
        ends[value] += 1


cdef void sort(Entry* entries, Entry* spare, Py_ssize_t size, int shift) noexcept nogil:
    """Radix sort by key and label, from the byte at `shift` down, finished by insertion."""
    cdef Py_ssize_t ends[256]
    cdef Py_ssize_t i, j, start = 0
    cdef Entry entry
    if size <= 24:
        for i in range(1, size):
            entry, j = entries[i], i
            while j and precedes(&entry, entries + j - 1):
                entries[j] = entries[j - 1]
                j -= 1
            entries[j] = entry
        return
    i = 1
    while shift >= 0 and i < size and entries[i].key == entries[0].key:
        i += 1
    if i == size:
        shift = -8  # one row: go straight to its labels
    distribute(entries, spare, size, shift, ends)
    for i in range(256):
        if ends[i] - start > 1:
            sort(entries + start, spare, ends[i] - start, shift - 8)
        start = ends[i]
