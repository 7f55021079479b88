from typing import final

from shardtag.features.arrays import Map
from shardtag.features.table import Table

@final
class Tally:
    def take(self, map: Map = ...) -> Table: ...
