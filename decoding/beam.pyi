from shardtag.decoding.system import System
from shardtag.features.arrays import Labels

WIDEST: int

class Beam:
    def __init__(self, system: System, width: int) -> None: ...
    def decode(self) -> Labels: ...
