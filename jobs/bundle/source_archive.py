"""The source of this very shardtag, for machines that must compile it. It needs no checkout."""

import gzip
import io
import tarfile
from collections.abc import Iterator
from pathlib import Path

from shardtag.storage.local import replacing
from shardtag.version import VERSION

_PACKAGE = Path(__file__).parents[2]
_BUILD_FILES = _PACKAGE / "build-files"
_COMPILED = (".c", ".so")
_TIME = 946684800  # any fixed one, but a wheel cannot hold one before 1980


def write_source_archive(path: str) -> None:
    """Write a .tar.gz for `pip install`. The same source gives the same bytes."""
    files = {file.name: file for file in _sources(_BUILD_FILES)}
    files |= {str(file.relative_to(_PACKAGE.parent)): file for file in _sources(_PACKAGE)}
    with (
        replacing(path) as out,
        gzip.GzipFile("", "wb", fileobj=out, mtime=0) as compressed,
        tarfile.open(fileobj=compressed, mode="w") as archive,
    ):
        for name, file in sorted(files.items()):
            content = file.read_bytes()
            entry = tarfile.TarInfo(f"shardtag-{VERSION}/{name}")
            entry.size, entry.mtime = len(content), _TIME
            archive.addfile(entry, io.BytesIO(content))


def _sources(folder: Path) -> Iterator[Path]:
    # Path.rglob would not follow the links that a checkout's package is made of.
    for path in folder.iterdir():
        if path.name.startswith((".", "__pycache__")) or path.suffix in _COMPILED:
            continue
        yield from _sources(path) if path.is_dir() else [path]
