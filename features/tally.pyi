from shardtag.features.table import Table

class Tally:
    def take(self) -> Table: ...
