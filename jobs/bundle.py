"""A relocatable Linux archive with shardtag and its own Python, for nodes that have neither."""

BUNDLE_PYTHON = "bin/shardtag-python"
WRONG_PLATFORM = 86


def ensure_bundle(path: str | None) -> tuple[str, str]:
    """A local bundle's path, and a file name for it that holds its content hash."""
    raise NotImplementedError
