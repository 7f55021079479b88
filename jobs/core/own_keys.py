"""A shard's own keys: its features, numbered in its first epoch, and read from two files in every epoch."""

import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from functools import partial

import numpy as np
from numpy.typing import NDArray

from shardtag.components.stages import Chunk, FixedFeatures, Tables
from shardtag.features.arrays import Keys
from shardtag.features.numbering import NumberedFeatures, Numbering
from shardtag.storage.local import mapped

BYTES_PER_FEATURE = 10  # about what the files take, allowing for a segmenter, whose words have several characters
FEWEST_EPOCHS = 3  # that repay the numbering


def numbering_directory(
    scratch: str, fixed: FixedFeatures | None, tokens: int, epochs: int
) -> AbstractContextManager[str | None]:
    """Return a directory for the files of all the shards, unless they would not pay or would crowd this machine."""
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")  # they are only quick from the page cache
    room = min(memory, shutil.disk_usage(scratch).free) / 4
    if not fixed or epochs < FEWEST_EPOCHS or tokens * fixed.rules * BYTES_PER_FEATURE > room:
        return nullcontext()
    return tempfile.TemporaryDirectory(dir=scratch, ignore_cleanup_errors=True)


def numbered_shard(
    fixed: FixedFeatures, tables: Tables, chunks: Iterable[Chunk], stem: str
) -> tuple[Keys, Iterator[Chunk]]:
    """Return a shard's keys, and its chunks with their "features". The files' paths start with `stem`."""
    keys_path, numbers_path = f"{stem}-keys", f"{stem}-numbers"
    if not os.path.exists(keys_path):
        chunks = list(chunks)
        _write(fixed, tables, chunks, keys_path, numbers_path)
    with open(keys_path, "rb") as file:
        keys = np.frombuffer(mapped(file) if os.path.getsize(keys_path) else b"", np.uint64)
    return keys, _with_features(chunks, keys, fixed.rules, numbers_path)


def _write(fixed: FixedFeatures, tables: Tables, chunks: Iterable[Chunk], keys_path: str, numbers_path: str) -> None:
    """Write, for each chunk, its number of sentences, their sizes and their features' numbers. Then the keys."""
    numbering = Numbering()
    with open(numbers_path, "wb") as file:
        for chunk in chunks:
            features = fixed.of(tables, chunk)
            file.write(np.uint32(features.sentences if features else 0).data)
            if features:
                file.write(features.sizes().data)
                file.write(numbering.number(features, fixed.rules).data)
    with open(unfinished := f"{keys_path}.new", "wb") as file:
        file.write(numbering.keys().data)
    os.rename(unfinished, keys_path)


def _with_features(chunks: Iterable[Chunk], keys: Keys, rules: int, path: str) -> Iterator[Chunk]:
    with open(path, "rb") as file:

        def read(count: int) -> NDArray[np.uint32]:
            return np.frombuffer(file.read(4 * count), np.uint32, count)

        for chunk in chunks:
            sizes = read(int(read(1)[0]))
            numbers = read(int(sizes.sum()) * rules)
            yield {**chunk, "features": partial(NumberedFeatures, sizes, numbers, keys)}
