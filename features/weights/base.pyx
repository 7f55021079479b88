"""The Base: a Table's weights, laid out for look-ups. It never changes, so threads and processes share one.

A row lists its labels while it has few, and is a plain array when it has many. So frequent features are added by
vector, and rare ones take little memory. An arena holds at most 16 GB.
"""

cimport cython

import numpy as np

from shardtag.features.arrays import new_array

BLOCK_ROWS = 1 << 15  # that one thread lays out at a time


@cython.final
cdef class Base:
    def __init__(self, table, int labels, map=map):
        """Lay out a Table's "weight" array."""
        blocks = table.split(len(table.keys) // BLOCK_ROWS + 1)
        self.lay_out(blocks, lambda block: block, len(table.keys), labels, map)

    @staticmethod
    def of_blocks(blocks, read, size_t rows, int labels, map=map):
        """Lay out a table of so many rows, of which `read` gives a block at a time. It is called twice for each."""
        cdef Base base = Base.__new__(Base)
        base.lay_out(blocks, read, rows, labels, map)
        return base

    def lay_out(self, blocks, read, size_t rows, int labels, map):
        """The rows' places follow from their order, so blocks are independent."""
        self.set_labels(labels)
        self.layer.homes = GROUP * (rows // 2 + 1)
        slot_ends, arena_ends = [0], [0]
        for block_rows, slot_end, used in map(lambda block: self.measure(read(block)), blocks):
            # The rows before it may have spilled into a block's slots, and then push its own along.
            slot_ends.append(max(slot_end, slot_ends[len(slot_ends) - 1] + block_rows))
            arena_ends.append(arena_ends[len(arena_ends) - 1] + used)
        cdef size_t slots_used = slot_ends[len(blocks)], arena_used = arena_ends[len(blocks)]
        if arena_used >= IN_OVERLAY:
            raise MemoryError("the weights exceed 16 GB")
        # An empty slot ends every search, and a kernel reads FEW weights of any row.
        slots = new_array(2 * GROUP * (max(slots_used, self.layer.homes) // GROUP + 1), np.uint64)
        arena = new_array(arena_used + FEW, np.uint64)
        self.point_at(slots, arena, self.layer.homes)
        self.slot_words, self.arena_words = slots, arena
        list(map(lambda block, slot, offset: fill(self, read(block), slot, offset), blocks, slot_ends, arena_ends))

    def to_record(self):
        return {"labels": self.labels, "homes": self.layer.homes, "slots": self.slot_words, "arena": self.arena_words}

    @staticmethod
    def from_record(record):
        """Return the base in a record's arrays, which are not copied: they may be a mapped file."""
        cdef Base base = Base.__new__(Base)
        base.set_labels(record["labels"])
        base.slot_words, base.arena_words = record["slots"], record["arena"]
        base.point_at(base.slot_words, base.arena_words, record["homes"])
        if not base.is_sound(len(base.arena_words)):
            raise ValueError("the weights are malformed")
        return base

    def measure(self, block):
        """Return a block's rows, where its slots would end if it were alone, and how much of the arena it needs."""
        cdef const uint64_t[::1] keys = block.keys
        cdef const uint16_t[::1] sizes = block.sizes
        cdef size_t end = 0, used = 0
        cdef Py_ssize_t i
        if block.labels.max(initial=0) >= self.labels:
            raise ValueError("a weight's label is out of range")
        with nogil:
            for i in range(keys.shape[0]):
                end = max(end, home(keys[i], self.layer.homes)) + 1
                used = used + sizes[i] if sizes[i] <= self.most_sparse else dense_start(used) + self.width // 2
        return keys.shape[0], end, dense_start(used)

    cdef int set_labels(self, int labels) except -1:
        if not 0 < labels < DENSE:
            raise ValueError("a weight's label is out of range")
        self.labels, self.width = labels, padded(labels)
        self.most_sparse = max(self.width // 8, 4) if self.width > 8 else 2
        return 0

    cdef int point_at(self, const uint64_t[::1] slots, const uint64_t[::1] arena, size_t homes) except -1:
        self.layer = Layer(<Slot*>&slots[0], homes, slots.shape[0] // 2, <Weight*>&arena[0])
        return 0

    cdef bint is_sound(self, size_t arena_size) noexcept nogil:
        """Return whether no look-up or sum can leave the arrays."""
        cdef size_t i, j, size = self.layer.size
        cdef Row row
        if size % GROUP or not 0 < self.layer.homes < size or self.layer.slots[size - 1].row.capacity:
            return False
        for i in range(size):
            row = self.layer.slots[i].row
            if row.offset >= IN_OVERLAY or row.size > self.most_sparse:
                return False
            if row.offset + <size_t>(self.width // 2 if row.capacity == DENSE else row.size) + FEW > arena_size:
                return False
            for j in range(row.size):
                if self.layer.arena[row.offset + j].label >= <uint32_t>self.labels:
                    return False
        return True


def fill(Base base not None, block, size_t slot, size_t offset):
    """Write a block's rows into its own stretch of the slots and of the arena, which start at those places."""
    cdef const uint64_t[::1] keys = block.keys
    cdef const uint16_t[::1] sizes = block.sizes, labels = block.labels
    cdef const int32_t[::1] values = block["weight"]
    cdef Layer layer = base.layer
    cdef Py_ssize_t i, j, first = 0
    with nogil:
        for i in range(keys.shape[0]):
            slot = max(slot, home(keys[i], layer.homes))
            if sizes[i] > base.most_sparse:
                offset = dense_start(offset)
                layer.slots[slot] = Slot(keys[i], Row(offset, 0, DENSE))
                for j in range(first, first + sizes[i]):
                    (<int32_t*>(layer.arena + offset))[labels[j]] = saturated(values[j])
                offset += base.width // 2
            else:
                layer.slots[slot] = Slot(keys[i], Row(offset, sizes[i], sizes[i]))
                for j in range(first, first + sizes[i]):
                    layer.arena[offset] = Weight(labels[j], saturated(values[j]))
                    offset += 1
            first += sizes[i]
            slot += 1
