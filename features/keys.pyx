"""Gives Python code the hash functions of keys.pxd."""


def named_key(str name not None):
    return key_of(name)


def combined_key(uint64_t key, uint64_t atom):
    return combine(key, atom)
