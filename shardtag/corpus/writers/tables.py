"""Writing predicted records as one CSV or Parquet file.

Such a file starts with its columns, which are known only when the last record has come. So the records wait in a
temporary file, as pieces. A piece is a head, which says what it holds, and a body, which only a second pass reads.
"""

import io
import os
import struct
import tempfile
from collections.abc import Iterable, Iterator
from typing import IO, Any, BinaryIO, NamedTuple

import msgpack

from shardtag.corpus.batch import Batch
from shardtag.corpus.io.formulas import escaped_lines
from shardtag.corpus.io.sources import Block
from shardtag.corpus.records.batch import RecordBatch
from shardtag.corpus.writers.base import Writer
from shardtag.corpus.writers.csv_rows import csv_rows, header_row, rearranged
from shardtag.corpus.writers.jsonl import JsonlWriter
from shardtag.errors import ShardtagError

TABLE_ENDINGS = (".csv", ".tsv", ".parquet")
_DELIMITERS = {".csv": ",", ".tsv": "\t"}
_SIZES = struct.Struct("<QQ")  # of a piece's head and its body
_TOO_DEEP = "a record is nested too deeply for a table: write JSON Lines"


class Output(NamedTuple):
    """What is written for one block."""

    data: bytes
    formulas: int = 0  # the cells that were escaped


def block_output(batches: Iterable[Batch], block: Block, writer: Writer, ending: str | None) -> Output:
    """Return the output for a block's annotated batches. `ending` is that of the table that it goes to, if any."""
    if ending and isinstance(writer, JsonlWriter):
        if ending == ".parquet":
            return Output(_parquet_piece(list(batches), RecordBatch.of(block), writer))
        return Output(_csv_piece(batches, writer, _DELIMITERS[ending]))
    if not (delimiter := writer.cell_delimiter or _DELIMITERS.get(ending or "")):
        return Output(b"".join(map(writer.encoded, batches)))
    text, formulas = escaped_lines("".join(map(writer.write, batches)), delimiter)
    return Output(_piece([[], [], 0], [text.encode()]) if ending else text.encode(), formulas)


def _csv_piece(batches: Iterable[Batch], writer: JsonlWriter, delimiter: str) -> bytes:
    """The head has the columns, the size of each cell and the number of formulas. The body has finished rows."""
    records = [record for batch in batches for record in writer.cell_records(batch)]
    try:
        rows = csv_rows(records, delimiter)
    except RecursionError:
        raise ShardtagError(_TOO_DEEP) from None
    return _piece([rows.names, rows.sizes, rows.formulas], rows.parts)


def _parquet_piece(batches: list[Batch], origin: RecordBatch, writer: JsonlWriter) -> bytes:
    """The head has the fields of `Rows`, in corpus/records/parquet.py."""
    held = writer.with_columns(batches[0]) if len(batches) == 1 else None
    if held:
        answered = [(answer.row, answer.merged()) for answer in held.answers]
        columns = {name: objects.packed() for name, objects in held.columns.items()}
        arrays = {held.field: columns} if held.field else columns
    else:
        answered, arrays = [pair for batch in batches for pair in writer.records(batch)], {}
    records, arrow = [record for _, record in answered], b""
    if origin.arrow:
        from shardtag.corpus.records.parquet import own_columns

        arrow = own_columns(origin, [row for row, _ in answered], writer.answer_names)
        if held:
            del records[1:]  # every value is in a column, so one record is enough to show their order
    return _piece([records, arrow, arrays, len(answered)], [])


def without_rows(output: Output, ending: str) -> Output:
    """Return the output that gives a table the same columns, and no rows."""
    [(head, _)] = _pieces(io.BytesIO(output.data))
    return Output(_piece([*head, False] if ending == ".parquet" else [head[0], [], 0], []))


def _piece(head: list[Any], body: list[bytes]) -> bytes:
    def big_integer(value: int) -> msgpack.ExtType:
        return msgpack.ExtType(0, b"%d" % value)

    try:
        packed = msgpack.packb(head, default=big_integer, unicode_errors="surrogatepass")
    except ValueError:
        raise ShardtagError(_TOO_DEEP) from None
    return b"".join([_SIZES.pack(len(packed), sum(map(len, body))), packed, *body])


def _pieces(spool: IO[bytes], with_bodies: bool = False) -> Iterator[tuple[list[Any], bytes]]:
    spool.seek(0)
    while sizes := spool.read(_SIZES.size):
        head_size, body_size = _SIZES.unpack(sizes)
        packed = spool.read(head_size)
        head = msgpack.unpackb(packed, ext_hook=lambda _, digits: int(digits), unicode_errors="surrogatepass")
        if not with_bodies:
            spool.seek(body_size, os.SEEK_CUR)
        yield head, spool.read(body_size) if with_bodies else b""


def write_table(pieces: Iterable[bytes], ending: str, shapes: dict[str, Any], out: BinaryIO, scratch: str) -> int:
    """Write the table, and return how many formulas were escaped. `shapes` are those of the model's fields."""
    with tempfile.TemporaryFile(dir=scratch) as spool:
        spool.writelines(pieces)
        if ending == ".parquet":
            from shardtag.corpus.records.parquet import Rows, write_parquet

            write_parquet(lambda: (Rows(*head) for head, _ in _pieces(spool)), shapes, out)
            return 0
        return _write_csv(spool, _DELIMITERS[ending], out)


def _write_csv(spool: IO[bytes], delimiter: str, out: BinaryIO) -> int:
    names = list({name: None for (own_names, *_), _ in _pieces(spool) for name in own_names})
    header, formulas = header_row(names, delimiter)
    out.write(header)
    for (own_names, sizes, own_formulas), rows in _pieces(spool, with_bodies=True):
        formulas += own_formulas
        out.write(rows if own_names in (names, []) else rearranged(rows, own_names, sizes, names, delimiter))
    return formulas
