"""Reads traditional Chinese characters as their simplified forms. A model stores the table that it was trained with."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from shardtag.corpus.cells import Cells

_HAN = (range(0x3400, 0xA000), range(0xF900, 0xFB00), range(0x20000, 0x323B0))


@cache
def simplified_forms() -> list[str]:
    """OpenCC's table, as two strings: each character of the first has its simplified form in the second."""
    import opencc

    characters = [chr(code) for block in _HAN for code in block]
    converted = opencc.OpenCC("t2s").convert("\n".join(characters)).split("\n")
    forms = {old: new for old, new in zip(characters, converted, strict=True) if old != new and len(new) == 1}
    # A few forms have a simpler one in turn.
    return ["".join(forms), "".join(forms.get(new, new) for new in forms.values())]


class Variants:
    """A table of `simplified_forms`, ready for use. Without one, it changes nothing."""

    def __init__(self, forms: Sequence[str] | None) -> None:
        old, new = (np.frombuffer(form.encode("utf-32-le"), "<u4") for form in forms or ("", ""))
        self._table = np.arange(old.max() + 1 if len(old) else 0, dtype=np.uint32)
        self._table[old] = new

    def cells(self, cells: Cells) -> Cells:
        return cells.translated(self._table) if len(self._table) else cells

    def text(self, text: str) -> str:
        return self.cells(Cells.of_strings([text])).column(0)[0][0]
