"""Compressed streams."""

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
    head = stream.peek(8)
    return next((wrap(stream) for magic, wrap in _DECOMPRESSORS.items() if head.startswith(magic)), stream)
