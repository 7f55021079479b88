"""Growable memory for code that runs without the GIL. It is freed with its owner."""

cimport cython
from libc.string cimport memcpy

cdef extern from *:
    """
    #include <stdlib.h>
    #include <sys/mman.h>

    /* Large blocks bypass malloc, which would hoard them for each thread. Weight look-ups land all
     * over such a block, so huge pages save most of their TLB misses. */
    #define LARGE (2 << 20)

    static void *allocate(size_t size) {
        void *data;
        if (size < LARGE) return posix_memalign(&data, 64, size) ? NULL : data;
        data = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (data == MAP_FAILED) return NULL;
    #ifdef MADV_HUGEPAGE
        madvise(data, size, MADV_HUGEPAGE);
    #endif
        return data;
    }

    static void release(void *data, size_t size) {
        if (size < LARGE) free(data);
        else munmap(data, size);
    }
    """
    void* allocate(size_t size) nogil
    void release(void* data, size_t size) nogil

# Vector loads may read this far past the bytes that were asked for.
cdef enum:
    SLACK = 64


@cython.final
cdef class Buffer:
    def __dealloc__(self):
        release(self.data, self.capacity)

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
        release(self.data, self.capacity)
        self.data, self.capacity = data, capacity
        return data
