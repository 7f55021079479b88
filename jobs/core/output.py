"""Writing a model's output, which comes in pieces, as one file."""

from collections.abc import Iterable, Iterator
from typing import BinaryIO

from shardtag.corpus.formats.page import Page
from shardtag.corpus.tables import write_table
from shardtag.storage.streams import compressing
from shardtag.tasks.model import StoredModel


def preamble(model: StoredModel) -> Iterator[bytes]:
    """What comes before the first block's output."""
    if model.task.settings.output == "html":
        yield Page.preamble.encode()


def write_output(pieces: Iterable[bytes], table: str | None, file: BinaryIO, path: str, scratch: str) -> None:
    """`table` is that of the Settings. The ending of `path` says whether to compress."""
    with compressing(file, path) as out:
        if table:
            return write_table(pieces, table, out, scratch)
        for text in pieces:
            out.write(text)
            file.flush()
