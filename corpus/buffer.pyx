"""Growable memory for code that runs without the GIL. It is freed with its owner."""

cimport cython
from libc.stdlib cimport free
from libc.string cimport memcpy

cdef extern from *:
    """
    #include <stdlib.h>
    #include <sys/mman.h>

    /* Weight look-ups land all over a large block, so huge pages save most of their TLB misses. */
    static void *allocate(size_t size) {
        const size_t huge_page = 2 << 20;
        void *data;
        if (posix_memalign(&data, size >= huge_page ? huge_page : 64, size)) return NULL;
    #ifdef MADV_HUGEPAGE
        if (size >= huge_page) madvise(data, size, MADV_HUGEPAGE);
    #endif
        return data;
    }
    """
    void* allocate(size_t size) nogil

# Vector loads may read this far past the bytes that were asked for.
cdef enum:
    SLACK = 64


@cython.final
cdef class Buffer:
    def __dealloc__(self):
        free(self.data)

    cdef void* reserve(self, size_t size) except NULL nogil:
        """Room for `size` bytes, aligned to a cache line. What the buffer held may be lost."""
        return self.grow(size, 0)

    cdef void* grow(self, size_t size, size_t used) except NULL nogil:
        """Room for `size` bytes, keeping the first `used`."""
        if size + SLACK <= self.capacity:
            return self.data
        cdef size_t capacity = max(size + SLACK, 2 * self.capacity)
        cdef void* data = allocate(capacity)
        if data == NULL:
            with gil:
                raise MemoryError()
        if used:
            memcpy(data, self.data, used)
        free(self.data)
        self.data, self.capacity = data, capacity
        return data
