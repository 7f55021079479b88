"""One self-contained HTML page about a run. It needs two libraries that the rest of shardtag does without."""

from shardtag.errors import ShardtagError

try:
    import jinja2  # noqa: F401
    import matplotlib.figure  # noqa: F401
except ImportError:
    raise ShardtagError("a report needs matplotlib and Jinja2: pip install matplotlib jinja2") from None
