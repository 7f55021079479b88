"""Writing predicted records as one CSV or Parquet file.

Such a file starts with its columns, which are known only when the last record has come. So the records wait in a
temporary file.
"""

import csv
import io
import json
import tempfile
from collections.abc import Callable, Iterable, Iterator
from typing import Any, BinaryIO, NamedTuple

import msgpack

from shardtag.corpus.formats.base import Format
from shardtag.corpus.formats.documents import Documents
from shardtag.corpus.formats.lists import Lists
from shardtag.corpus.schema import Schema
from shardtag.corpus.sources import Block

TABLE_ENDINGS = (".csv", ".tsv", ".parquet")


class Piece(NamedTuple):
    """The output for one block."""

    text: str
    is_records: bool  # otherwise it is a table's text already
    arrow: bytes  # the rows that the records came from, if those were Parquet's
    kept: list[bool]  # for each of those rows, whether it has a record
    replaced: list[str]  # the fields of those rows in which the model has answered

    @property
    def records(self) -> list[dict[str, Any]]:
        return list(map(json.loads, self.text.split("\n")[:-1]))


def table_piece(text: str, block: Block, writer: Format, schema: Schema) -> bytes:
    arrow = block.arrow if isinstance(writer, Documents | Lists) else b""
    replaced = list(writer.answer_fields(schema).values()) if isinstance(writer, Lists) else []
    piece = Piece(text, writer.writes_records, arrow, list(map(bool, block.lines)) if arrow else [], replaced)
    return bytes(msgpack.packb(piece))


def write_table(pieces: Iterable[bytes], ending: str, shapes: dict[str, Any], out: BinaryIO, scratch: str) -> None:
    """`shapes` are those of the model's own fields."""
    with tempfile.TemporaryFile(dir=scratch) as spool:
        spool.writelines(pieces)

        def read() -> Iterator[Piece]:
            spool.seek(0)
            return (Piece(*fields) for fields in msgpack.Unpacker(spool, max_buffer_size=0))

        if ending == ".parquet":
            from shardtag.corpus.parquet import write_parquet

            write_parquet(lambda: ((p.records, p.arrow, p.kept, p.replaced) for p in read()), shapes, out)
        else:
            _write_csv(read, "\t" if ending == ".tsv" else ",", out)


def _write_csv(read: Callable[[], Iterator[Piece]], delimiter: str, out: BinaryIO) -> None:
    names = list({name: None for piece in read() if piece.is_records for record in piece.records for name in record})
    if names:
        out.write(_csv_rows([names], delimiter))
    for piece in read():
        if piece.is_records:
            out.write(_csv_rows(([_cell(record.get(name)) for name in names] for record in piece.records), delimiter))
        else:
            out.write(piece.text.encode())


def _csv_rows(rows: Iterable[list[str]], delimiter: str) -> bytes:
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows(rows)
    return text.getvalue().encode(errors="backslashreplace")


def _cell(value: Any) -> str:
    """The model's own cells are JSON lists or objects. They start with a bracket, as no formula does."""
    return "" if value is None else value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
