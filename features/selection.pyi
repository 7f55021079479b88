from shardtag.features.arrays import Keys
from shardtag.features.table import Table

def select_rows(table: Table, wanted: Keys) -> Table: ...
