"""Records as Hadoop streaming carries them: a key, a tab, and a container in base64, which has no CR or LF."""

import binascii
import gzip
from collections.abc import Iterable, Iterator
from typing import Any

from shardtag.corpus.errors import ShardtagError
from shardtag.tasks.container import pack, unpack


class RecordProtocol:
    """An mrjob protocol for text keys and anything that a container holds."""

    def write(self, key: str, value: Any) -> bytes:
        data = b"".join(pack("record", value, level=1))
        return key.encode() + b"\t" + binascii.b2a_base64(data, newline=False)

    def read(self, line: bytes) -> tuple[str, Any]:
        key, _, text = line.partition(b"\t")
        name = f"the record {key[:40].decode(errors='replace')!r}"
        try:
            return key.decode(), unpack("record", binascii.a2b_base64(text), name)
        except (binascii.Error, UnicodeDecodeError):
            raise ShardtagError(f"{name} is damaged: it is not base64") from None


def read_records(path: str) -> Iterator[tuple[str, Any]]:
    with gzip.open(path) if path.endswith(".gz") else open(path, "rb") as file:
        yield from map(RecordProtocol().read, file)


def write_records(path: str, records: Iterable[tuple[str, Any]]) -> None:
    """Write a .gz file. No runner splits one, so it gets exactly one mapper; records are compressed already."""
    with gzip.open(path, "wb", compresslevel=0) as file:
        for key, value in records:
            file.write(RecordProtocol().write(key, value) + b"\n")
