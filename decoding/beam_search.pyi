from shardtag.decoding.search import Search
from shardtag.decoding.system import System
from shardtag.decoding.violation import Update
from shardtag.features.arrays import Labels

class BeamSearch(Search):
    def __init__(self, system: System, width: int, rule: Update, gold: Labels) -> None: ...
