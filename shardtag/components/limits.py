"""How long a sentence may be: as long as its search, and its results, fit in a bound on memory."""

import numpy as np
from numpy.typing import NDArray

from shardtag.errors import ShardtagError, option, quoted
from shardtag.text.cells import Cells

SEARCH_BYTES = 4 * 10**9
CANDIDATE_BYTES = 1000  # for each token of one of the n best, as a Token and then as JSON
MOST_PRE_TOKENS = 5_000_000  # of a text to tokenize; each takes some hundred bytes before any search starts


def check_pre_tokens(texts: list[str], starts: NDArray[np.int64]) -> None:
    """`starts` are the offsets of the pre-tokens, in the texts joined."""
    if len(starts) > MOST_PRE_TOKENS:
        counts = np.diff(np.searchsorted(starts, np.cumsum([0, *map(len, texts)])))
        if counts.max() > MOST_PRE_TOKENS:
            cause = f"has {counts.max():,} words and punctuation marks, and the limit is {MOST_PRE_TOKENS:,}"
            raise ShardtagError(f"the text that starts {quoted(repr(texts[counts.argmax()][:40]))} {cause}")


def check_fits(cells: Cells, bytes_per_token: int, condition: str = "") -> None:
    longest = SEARCH_BYTES // bytes_per_token
    if cells.tokens > longest and (sizes := cells.sizes()).max() > longest:
        start = " ".join(cells.where(sizes > longest).column(0)[0][:8])[:40]
        cause = f"has {sizes[sizes > longest][0]:,} tokens, and the limit for this model{condition} is {longest:,}"
        raise ShardtagError(f"the sentence that starts {quoted(repr(start))} {cause}")


def check_nbest_fits(cells: Cells, n: int, search_bytes: int) -> None:
    check_fits(cells, search_bytes + n * CANDIDATE_BYTES, f" with {option('nbest', n)}")
