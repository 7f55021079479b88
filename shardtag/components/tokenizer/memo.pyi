from collections.abc import Callable
from typing import final

from typing_extensions import Self

from shardtag.features.arrays import Labels
from shardtag.features.templates.template import Template
from shardtag.text.cells import Cells

@final
class Memo:
    def __new__(cls, search: Callable[[Cells], Labels], template: Template, columns: int) -> Self: ...
    def decode(self, cells: Cells) -> Labels: ...
