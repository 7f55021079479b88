"""Writing a model's output, which comes in pieces, as one file."""

from collections.abc import Iterable, Iterator
from typing import BinaryIO

from shardtag.corpus.writers.tables import write_table
from shardtag.storage.streams import compressing
from shardtag.tasks.predictor import Predictor


def framed(model: Predictor, pieces: Iterable[bytes]) -> Iterator[bytes]:
    """Return the blocks' output, with what its format puts around it."""
    return model.task.settings.writer.framed(pieces)


def write_output(pieces: Iterable[bytes], model: Predictor, file: BinaryIO, path: str, scratch: str) -> int:
    """Write the pieces, compressed as the ending of `path` says. Return how many formulas were escaped."""
    settings = model.task.settings
    with compressing(file, path) as out:
        if settings.table:
            shapes = model.answer_shape if settings.writer.adds_fields else {}
            shapes = {settings.output_field: shapes} if settings.output_field else shapes
            return write_table(pieces, settings.table, shapes, out, scratch)
        for text in pieces:
            out.write(text)
            file.flush()
    return 0
