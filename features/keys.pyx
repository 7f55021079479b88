"""Keys of the features that have a fixed name."""


def named_key(str name not None):
    return key_of(name)
