"""Reads a Chinese character that a corpus lacks as a variant that it has. A model stores its table."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from functools import cache

import numpy as np

from shardtag.text.cells import Cells
from shardtag.text.numbering import count_cells

_HAN = (range(0x3400, 0xA000), range(0xF900, 0xFB00), range(0x20000, 0x323B0))


@cache
def simplified_forms() -> list[str]:
    """Return OpenCC's table as two strings: each character of the first has its simplified form in the second."""
    import opencc

    characters = [chr(code) for block in _HAN for code in block]
    converted = opencc.OpenCC("t2s").convert("\n".join(characters)).split("\n")
    forms = {old: new for old, new in zip(characters, converted, strict=True) if old != new and len(new) == 1}
    # A few forms have a simpler one in turn.
    return ["".join(forms), "".join(forms.get(new, new) for new in forms.values())]


def count_han(clusters: Cells) -> Counter[str]:
    counts = count_cells(clusters, 0)
    return Counter({text: count for text, count in counts.items() if len(text) == 1 and ord(text) >= _HAN[0].start})


def forms_for(counts: Mapping[str, int]) -> list[str]:
    """Return `simplified_forms`, less those that would merge two characters of a corpus with these counts.

    A simplified form that the corpus lacks stands for its commonest variant, so both scripts are still read.
    """
    forms = dict(zip(*simplified_forms(), strict=True))
    families = defaultdict(list)
    for traditional, simplified in forms.items():
        families[simplified].append(traditional)
    for simplified, variants in families.items():
        used = [character for character in (simplified, *variants) if counts.get(character)]
        if len(used) > 1:
            merged = simplified if simplified in used else max(used, key=counts.__getitem__)
            for character in {*used} - {merged}:
                del forms[character]
    return ["".join(forms), "".join(forms.values())]


class Variants:
    """A table of `forms_for`, ready for use. Without one, it changes nothing."""

    def __init__(self, forms: Sequence[str] | None) -> None:
        old, new = (np.frombuffer(form.encode("utf-32-le"), "<u4") for form in forms or ("", ""))
        self.table = np.arange(old.max() + 1 if len(old) else 0, dtype=np.uint32)
        self.table[old] = new

    def cells(self, cells: Cells) -> Cells:
        return cells.translated(self.table) if len(self.table) else cells

    def text(self, text: str) -> str:
        return self.cells(Cells.of_strings([text])).column(0)[0][0]
