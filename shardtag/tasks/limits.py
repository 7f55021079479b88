"""How long a sentence may be: as long as its search fits in a bound on memory."""

from shardtag.corpus.cells import Cells
from shardtag.errors import ShardtagError

SEARCH_BYTES = 4 * 10**9


def check_fits(cells: Cells, bytes_per_token: int) -> None:
    longest = SEARCH_BYTES // bytes_per_token
    if cells.tokens > longest and (sizes := cells.sizes()).max() > longest:
        start = " ".join(cells.where(sizes > longest).column(0)[0][:8])[:40]
        cause = f"has {sizes[sizes > longest][0]:,} tokens, and the limit for this model is {longest:,}"
        raise ShardtagError(f"the sentence that starts {start!r} {cause}")
