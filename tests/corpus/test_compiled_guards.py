"""Arguments with which compiled code would leave its memory, if it did not refuse them."""

import numpy as np
import pytest

from shardtag.corpus import rows
from shardtag.corpus.cells import Cells
from shardtag.corpus.words import WordWriter

NAMES, LABELS = Cells.of_strings(["a long name" * 99]), np.zeros(50, np.uint16)


def test_tokens_cannot_be_left_without_cells():
    with pytest.raises(ValueError, match="at least one cell"):
        Cells.of_text(["abc"]).pick([])


@pytest.mark.parametrize(
    "write",
    [WordWriter(["x"]).lines, WordWriter(["x"]).words, lambda cells, labels: rows.rewrite(cells, [(0, NAMES, labels)])],
)
def test_cells_that_share_their_text_are_not_written_as_a_file(write):
    with pytest.raises(ValueError, match="not in the order"):
        write(Cells.of_text(["a" * 50]).with_column(NAMES, LABELS).pick([1]), LABELS)
