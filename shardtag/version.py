"""Which shardtag this is."""

from functools import cache

VERSION = "0.1.0"

_SOURCES = (".py", ".pyx", ".pxd", ".h", ".json", ".txt")


@cache
def build_id() -> str:
    """The version and a hash of the source. Only tasks with the driver's own source are sure to match it."""
    import hashlib
    from pathlib import Path

    package, digest = Path(__file__).parent, hashlib.sha256()
    for folder in (
        package,
        *(package / name for name in ("corpus", "features", "decoding", "learning", "tasks", "jobs")),
    ):
        for path in sorted(path for path in folder.iterdir() if path.suffix in _SOURCES):
            digest.update(path.name.encode() + b"\0" + path.read_bytes())
    return f"{VERSION}+{digest.hexdigest()[:12]}"
