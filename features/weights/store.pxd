cimport cython
from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t

from shardtag.text.buffer cimport Buffer
from shardtag.features.weights.base cimport DENSE, Base, Layer, Row, Slot, Weight
from shardtag.features.weights.weights cimport Weights

cdef extern from *:
    Weight* weights_of(const Layer* layers, Row row) nogil


@cython.final
cdef class Store(Weights):
    cdef int most_sparse
    cdef Base base
    cdef Layer layers[2]  # the base's, and the overlay
    cdef size_t row_count, arena_used  # of the overlay
    cdef const uint64_t[::1] own_keys
    cdef uint64_t numbered  # how many there are
    cdef Row* own_rows  # of each, in either layer
    cdef Buffer slot_memory, spare_slot_memory, arena_memory, own_row_memory

    cdef int32_t add(self, uint64_t key, uint32_t label, int64_t change) except? -1 nogil

    cdef Row row_of(self, uint64_t key) noexcept nogil
    cdef Row* writable_row(self, uint64_t key) except NULL nogil
    cdef Slot* overlay_slot(self, uint64_t key) except NULL nogil
    cdef int take_over_slots(self) except -1 nogil
    cdef void insert_missing(self, Layer source) noexcept nogil
    cdef int resize(self, size_t size) except -1 nogil
    cdef int move(self, Row* row, int capacity) except -1 nogil

    cdef inline int32_t* value_of(self, Row row, uint32_t label) noexcept nogil:
        """Return where a weight is, until the next `add`, or NULL. Only one that the store `owns` may be written."""
        cdef Weight* weights = weights_of(self.layers, row)
        cdef int i
        if row.capacity == DENSE:
            return <int32_t*>weights + label
        for i in range(row.size):
            if weights[i].label == label:
                return &weights[i].value
        return NULL

    cdef inline uint64_t key_of(self, uint64_t key) noexcept nogil:
        """Return the key that a number stands for, or any other key itself."""
        return self.own_keys[key] if key < self.numbered else key

    cdef inline bint owns(self, const int32_t* value) noexcept nogil:
        return <size_t>value - <size_t>self.layers[1].arena < self.arena_used * sizeof(Weight)
