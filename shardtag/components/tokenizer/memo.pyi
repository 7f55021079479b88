from collections.abc import Callable

from shardtag.features.arrays import Labels
from shardtag.features.templates.template import Template
from shardtag.text.cells import Cells

class Memo:
    def __init__(self, search: Callable[[Cells], Labels], template: Template, columns: int) -> None: ...
    def decode(self, cells: Cells) -> Labels: ...
