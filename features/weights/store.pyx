"""Looks up, sums and changes weights. They are fixed-point numbers, and stop growing at MAX_WEIGHT either way.

A Store is a shared Base under an overlay of its own. The first change to a row copies it to the overlay, so a store's
time and memory follow the rows that it changes. Reading is safe across threads.
"""

cimport cython
from libc.string cimport memcpy, memset

from shardtag.features.weights.base cimport (
    GROUP, IN_OVERLAY, MAX_WEIGHT, ONE, dense_start, home, saturated, within_limit
)
from shardtag.features.weights.weights cimport FIRST

cdef extern from *:
    """
    #define find_rows(...) DISPATCH(find_rows, __VA_ARGS__)
    #define sum_rows(...) DISPATCH(sum_rows, __VA_ARGS__)
    """
    void find_rows(const Layer* layers, const uint64_t* keys, size_t count, Row*) nogil
    void sum_rows(const Layer* layers, const Row*, size_t count, const int32_t* start, int32_t* out, int width) nogil
    void fetch_rows(const Layer* layers, const Row*, size_t count, int width) nogil
    int __builtin_ctz(unsigned bits) nogil
    void __builtin_prefetch(const void* address) nogil
    bint use_avx2

cdef enum:
    FIRST_SLOTS = 1 << 12
    SLOTS_PER_CHANGE = 128  # the searches behind one changed row take about as long as copying so many slots

UNIT = ONE
WEIGHT_LIMIT = MAX_WEIGHT
VECTOR_PATH = "avx2" if use_avx2 else "portable"


cdef inline Slot* slot_of(const Layer* layer, uint64_t key) noexcept nogil:
    """Return the key's slot, or the empty one where it belongs."""
    cdef Slot* group = layer.slots + home(key, layer.homes)
    cdef int i, ends
    while True:
        # A whole group at once: a branch for each slot would be mispredicted half the time.
        ends = 0
        for i in range(GROUP):
            ends |= ((group[i].key == key) | (group[i].row.capacity == 0)) << i
        if ends:
            return group + __builtin_ctz(ends)
        group += GROUP
        if group == layer.slots + layer.size:
            group = layer.slots


@cython.final
cdef class Store(Weights):
    """A map from feature keys to rows of weights, one for each label. It starts from a Base, or from a Table.

    A shard's `own_keys` are looked up once, and must from then on be given by their numbers (see numbering.pyx).
    """

    def __cinit__(self, weights, int labels, own_keys=None):
        self.base = weights if isinstance(weights, Base) else Base(weights, labels)
        if labels != self.base.labels:
            raise ValueError("the weights are for other labels")
        self.labels, self.width, self.most_sparse = labels, self.base.width, self.base.most_sparse
        self.layers[0] = self.base.layer
        self.slot_memory, self.spare_slot_memory, self.arena_memory = Buffer(), Buffer(), Buffer()
        if own_keys is not None:
            self.own_keys, self.numbered, self.own_row_memory = own_keys, len(own_keys), Buffer()
            self.own_rows = <Row*>self.own_row_memory.reserve(self.numbered * sizeof(Row))
            with nogil:
                find_rows(self.layers, &self.own_keys[0], self.numbered, self.own_rows)

    cdef void prefetch_keys(self, const uint64_t* keys, Py_ssize_t count) noexcept nogil:
        cdef Py_ssize_t i
        cdef const Row* own_rows = self.own_rows
        for i in range(count if self.numbered else 0):
            __builtin_prefetch(own_rows + keys[i])

    cdef void find(self, const uint64_t* keys, Py_ssize_t count, Row* rows) noexcept nogil:
        cdef Py_ssize_t i
        cdef const Row* own_rows = self.own_rows
        cdef uint64_t numbered = self.numbered
        if not numbered:
            find_rows(self.layers, keys, count, rows)
            return
        for i in range(count):
            rows[i] = own_rows[keys[i]] if keys[i] < numbered else self.row_of(keys[i])

    cdef void prefetch_rows(self, const Row* rows, Py_ssize_t count) noexcept nogil:
        fetch_rows(self.layers, rows, count, self.width)

    cdef void add_times(self, Row row, double factor, int32_t* out) noexcept nogil:
        cdef const Weight* weights = weights_of(self.layers, row)
        cdef int i
        for i in range(self.labels if row.capacity == DENSE else 0):
            out[i] += within_limit(factor * (<const int32_t*>weights)[i])
        for i in range(row.size):
            out[weights[i].label] += within_limit(factor * weights[i].value)

    cdef void sum(self, const Row* rows, Py_ssize_t count, const int32_t* start, int32_t* out) noexcept nogil:
        sum_rows(self.layers, rows, count, start, out, self.width)

    cdef void sum_first(self, const Row* rows, Py_ssize_t count, int32_t* out) noexcept nogil:
        """Add the rows' first labels to `out`. The rows' sizes cannot be predicted, so nothing branches on them."""
        cdef const Weight* weights
        cdef int32_t value
        cdef int32_t[FIRST] sums = [0, 0, 0, 0]
        cdef int row, i, label
        for row in range(count):
            weights = weights_of(self.layers, rows[row])
            if rows[row].capacity == DENSE:
                for label in range(FIRST):
                    sums[label] += (<const int32_t*>weights)[label]
                continue
            for i in range(FIRST):
                value = weights[i].value & -<int32_t>(i < rows[row].size)
                for label in range(FIRST):
                    sums[label] += value & -<int32_t>(weights[i].label == <uint32_t>label)
        for label in range(FIRST):
            out[label] += sums[label]

    cdef int32_t get(self, uint64_t key, uint32_t label) noexcept nogil:
        cdef int32_t* value = self.value_of(self.row_of(key), label)
        return value[0] if value else 0

    cdef int32_t add(self, uint64_t key, uint32_t label, int64_t change) except? -1 nogil:
        """Add to one weight, up to MAX_WEIGHT either way, and return the change that was made."""
        cdef Row* row = self.writable_row(key)
        cdef int32_t* value = self.value_of(row[0], label)
        if value == NULL:
            if row.size == row.capacity:
                self.move(row, row.size + row.size // 2 + 2)
            if row.capacity != DENSE:
                weights_of(self.layers, row[0])[row.size] = Weight(label, 0)
                row.size += 1
            value = self.value_of(row[0], label)
        cdef int32_t before = value[0]
        value[0] = saturated(before + change)
        return value[0] - before

    cdef inline Row row_of(self, uint64_t key) noexcept nogil:
        if key < self.numbered:
            return self.own_rows[key]
        cdef Row row = slot_of(&self.layers[1], key).row if self.layers[1].size else Row(0, 0, 0)
        return row if row.capacity or not self.layers[0].size else slot_of(&self.layers[0], key).row

    cdef inline Row* writable_row(self, uint64_t key) except NULL nogil:
        """Return the key's row in the overlay. The base's is copied there, with space for a step's two labels."""
        cdef Row* row = self.own_rows + key if key < self.numbered else &self.overlay_slot(key).row
        if not row.offset & IN_OVERLAY:
            self.move(row, DENSE if row.capacity == DENSE else min(row.size + 2, self.most_sparse))
        return row

    cdef inline Slot* overlay_slot(self, uint64_t key) except NULL nogil:
        """Return the key's slot in the overlay. A new one has the base's row."""
        if 0 < self.layers[0].size < SLOTS_PER_CHANGE * self.row_count and not self.numbered:
            self.take_over_slots()
        if 10 * self.row_count >= 6 * self.layers[1].size:
            self.resize(max(2 * self.layers[1].size, <size_t>FIRST_SLOTS))
        cdef Slot* slot = slot_of(&self.layers[1], key)
        if not slot.row.capacity:
            slot[0] = Slot(key, self.row_of(key))
            self.row_count += 1
        return slot

    cdef int take_over_slots(self) except -1 nogil:
        """Copy the base's slots, but not its rows, so that a look-up searches one layer.

        That waits until the pass has changed many rows, so a small shard never pays for it.
        """
        self.resize(GROUP * ((self.layers[0].homes // 2 + self.row_count) // 2 + 1))
        self.insert_missing(self.layers[0])
        self.layers[0].size = 0
        return 0

    cdef int move(self, Row* row, int capacity) except -1 nogil:
        """Copy a row to the end of the overlay's arena, with capacity for so many weights."""
        cdef bint dense = capacity > self.most_sparse
        cdef size_t offset = dense_start(self.arena_used) if dense else self.arena_used
        cdef size_t end = offset + (self.width // 2 if dense else capacity)
        cdef int i
        if end >= IN_OVERLAY:
            with gil:
                raise MemoryError("a shard's changes exceed 16 GB")
        self.layers[1].arena = <Weight*>self.arena_memory.grow(end * sizeof(Weight), self.arena_used * sizeof(Weight))
        self.arena_used = end
        cdef const Weight* old = weights_of(self.layers, row[0])
        cdef Weight* new = self.layers[1].arena + offset
        if row.capacity == DENSE:
            memcpy(new, old, self.width * sizeof(int32_t))
        elif dense:
            memset(new, 0, self.width * sizeof(int32_t))
            for i in range(row.size):
                (<int32_t*>new)[old[i].label] = old[i].value
        else:
            for i in range(row.size):
                new[i] = old[i]
        row[0] = Row(offset | IN_OVERLAY, 0, DENSE) if dense else Row(offset | IN_OVERLAY, row.size, capacity)
        return 0

    cdef int resize(self, size_t size) except -1 nogil:
        cdef Layer old = self.layers[1]
        self.layers[1] = Layer(<Slot*>self.spare_slot_memory.reserve(size * sizeof(Slot)), size, size, old.arena)
        memset(self.layers[1].slots, 0, size * sizeof(Slot))
        self.row_count = 0
        self.insert_missing(old)
        with gil:
            self.slot_memory, self.spare_slot_memory = self.spare_slot_memory, Buffer()
        return 0

    cdef void insert_missing(self, Layer source) noexcept nogil:
        """Give the overlay each slot of another layer whose key it lacks."""
        cdef size_t i
        cdef Slot* slot
        for i in range(source.size):
            if source.slots[i].row.capacity:
                slot = slot_of(&self.layers[1], source.slots[i].key)
                if not slot.row.capacity:
                    slot[0] = source.slots[i]
                    self.row_count += 1
