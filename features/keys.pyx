"""Feature keys, for Python code."""


def named_key(str name not None):
    return key_of(name)


def combined_key(uint64_t key, uint64_t atom):
    return combine(key, atom)
