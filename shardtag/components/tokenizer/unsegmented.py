"""Refusing raw text in a script without spaces, such as Chinese or Thai, where a model has learnt its words.

No rule can find those. To a model of another language such text is a foreign word, and passes.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from shardtag.corpus.batch import Batch
from shardtag.errors import quoted
from shardtag.text.cells import Cells
from shardtag.text.pre_tokens import PUNCTUATION, SEVERAL, UNSPACED, kind_of
from shardtag.text.tokenization import is_tokenized

# Characters between spaces, on average, beyond which a text has not been cut into words.
LONGEST_IDEOGRAPHIC, LONGEST_ALPHABETIC = 4, 14
SAMPLED = 30  # characters of a text, among which known words are sought
_LONG_UNSPACED = 1 << UNSPACED | SEVERAL

HasWord = Callable[[str], bool]


def refuse_unsegmented(batch: Batch, chunks: Cells, kinds: NDArray[np.uint8], has_word: HasWord) -> None:
    """`chunks` are the batch's texts, cut at whitespace, and `kinds` what `kinds_in` says of those."""
    if not (is_unspaced := kinds & _LONG_UNSPACED == _LONG_UNSPACED).any():
        return
    assert batch.texts is not None
    sizes = chunks.sizes()
    owners = np.repeat(np.arange(len(sizes)), sizes)
    is_odd = (chunks.lengths() > LONGEST_IDEOGRAPHIC) | (kinds & 1 << PUNCTUATION > 0) | (sizes[owners] == 1)
    for owner in np.unique(owners[is_unspaced & is_odd]).tolist():
        if _is_unsegmented(text := batch.texts[owner], has_word):
            cause = f"{quoted(repr(text.strip()[:20]))} is in a script without spaces, and the model reads words"
            advice = "put spaces between them, give them as tokens, or train the task segtag, ner or ud"
            raise batch.fault(f"{cause}: {advice}", owner)


def _is_unsegmented(text: str, has_word: HasWord) -> bool:
    letters = "".join(character for character in text if kind_of(character) == UNSPACED)
    if is_tokenized(text) or 2 * len(letters) <= sum(map(str.isalpha, text)) or has_word(text.strip()):
        return False
    chunks = text.split()
    longest = LONGEST_IDEOGRAPHIC if letters[0] >= "\u3000" else LONGEST_ALPHABETIC
    if len(letters) > longest * len(chunks) or any(len(chunk) > 1 and chunk[-1] in "，。！？" for chunk in chunks):
        return _has_known_words(text.strip()[:SAMPLED], has_word)
    return len(chunks) == 1 and 2 < len(chunks[0]) <= LONGEST_IDEOGRAPHIC and _is_several_words(chunks[0], has_word)


def _has_known_words(text: str, has_word: HasWord) -> bool:
    """Two, since a corpus of any language may have a stray one."""
    starts = (start for start, character in enumerate(text) if kind_of(character) == UNSPACED)
    slices = {text[start : start + size] for start in starts for size in range(1, LONGEST_IDEOGRAPHIC + 1)}
    return sum(map(has_word, slices)) >= 2


def _is_several_words(chunk: str, has_word: HasWord) -> bool:
    ends = range(1, len(chunk) + 1)
    return not chunk or any(has_word(chunk[:end]) and _is_several_words(chunk[end:], has_word) for end in ends)
