from libc.stdint cimport int64_t, uint64_t

# The features of one sentence. Token t has keys[starts[t]] up to keys[starts[t + 1]].
cdef struct Features:
    Py_ssize_t length
    Py_ssize_t first_token  # of the sentence, within its batch
    const uint64_t* keys
    const int64_t* starts
    const uint64_t* pair_keys  # `pairs` for each token, of features that also read the label before it
    Py_ssize_t pairs
    const double* values  # of `keys`; NULL if all are 1
    const uint64_t* own_keys  # if `keys` are numbers, the key of each; else NULL


cdef class FeatureSource:
    cdef readonly Py_ssize_t sentences, tokens

    cdef int load(self, Py_ssize_t sentence, Features* features) except -1 nogil
