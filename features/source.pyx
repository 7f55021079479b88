"""A FeatureSource is a batch of sentences that gives each token's feature keys. Decoders know no more of them."""


cdef class FeatureSource:
    def sizes(self):
        """Return the number of tokens in each sentence."""
        raise NotImplementedError()

    cdef int load(self, Py_ssize_t sentence, Features* features) except -1 nogil:
        """Point `features` at one sentence's, which stay valid until the next call."""
        raise NotImplementedError()
