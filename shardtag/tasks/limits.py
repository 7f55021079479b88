"""How long a sentence may be: as long as its search, and its results, fit in a bound on memory."""

from shardtag.corpus.cells import Cells
from shardtag.errors import ShardtagError, option

SEARCH_BYTES = 4 * 10**9
CANDIDATE_BYTES = 1000  # for each token of one of the n best, as a Token and then as JSON


def check_fits(cells: Cells, bytes_per_token: int, condition: str = "") -> None:
    longest = SEARCH_BYTES // bytes_per_token
    if cells.tokens > longest and (sizes := cells.sizes()).max() > longest:
        start = " ".join(cells.where(sizes > longest).column(0)[0][:8])[:40]
        cause = f"has {sizes[sizes > longest][0]:,} tokens, and the limit for this model{condition} is {longest:,}"
        raise ShardtagError(f"the sentence that starts {start!r} {cause}")


def check_nbest_fits(cells: Cells, n: int, search_bytes: int) -> None:
    check_fits(cells, search_bytes + n * CANDIDATE_BYTES, f" with {option('nbest', n)}")
