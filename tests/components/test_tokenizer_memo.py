"""A Memo answers as its search does, and searches only what is new."""

import numpy as np

from shardtag.components.tokenizer.memo import Memo
from shardtag.features.arrays import Labels
from shardtag.features.templates.template import parse_template
from shardtag.text.cells import Cells


def test_a_sentence_is_searched_once_for_each_reading_of_it() -> None:
    searched: list[str] = []

    def search(cells: Cells) -> Labels:
        searched.extend(map("".join, cells.column(0)))
        pairs = (pair for row in zip(cells.column(0), cells.column(1), strict=True) for pair in zip(*row, strict=True))
        return np.array([(ord(word) + following.isupper()) % 4 for word, following in pairs], np.uint16)

    def cells_of(*sentences: tuple[str, str]) -> Cells:
        words = [list(text) for text, _ in sentences]
        return Cells.of_columns(words, [[following] * len(text) for text, following in sentences])

    memo = Memo(search, parse_template("U:%lower[0,0]/%shape[0,1,1]", 2), 2)
    full, long = "abc" * 10 + "ac", "abc" * 11
    memo.decode(cells_of(("ab", "x"), (full, "x"), (long, "x")))
    searched.clear()
    cells = cells_of(("ab", "yz"), ("ab", "X"), (full, "x"), ("ba", "x"), (long, "x"))
    labels = memo.decode(cells)
    assert searched == ["ab", "ba", long]
    assert labels.tolist() == search(cells).tolist()
