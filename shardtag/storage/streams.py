"""Decompression of gzip, bzip2 and xz, which are recognised by their first bytes and never by a file's name.

We do not use xopen: it trusts a name's ending over the content, takes any text that starts with "BZh" for bzip2,
and adds 30 ms to every start.
"""

import bz2
import gzip
import lzma
from collections.abc import Callable
from typing import Any

_DECOMPRESSORS: dict[bytes, Callable[[Any], Any]] = {
    b"\x1f\x8b": gzip.open,
    # Text might start with "BZh", so the level and the mark of a block, or of the end, count too.
    **{b"BZh%d%s" % (level, mark): bz2.open for level in range(1, 10) for mark in (b"1AY", b"\x17rE")},
    b"\xfd7zXZ": lzma.open,
}


def decompressed(stream: Any) -> Any:
    """The content of a buffered binary stream, whether or not it is compressed."""
    head = stream.peek(8)
    for magic, decompress in _DECOMPRESSORS.items():
        if head.startswith(magic):
            return decompress(stream)
    return stream
