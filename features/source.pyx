"""What decoders know of a batch of sentences: each token's feature keys."""


cdef class FeatureSource:
    cdef int load(self, Py_ssize_t sentence, Features* features) except -1 nogil:
        """Point `features` at one sentence's, which stay valid until the next call."""
        raise NotImplementedError()
