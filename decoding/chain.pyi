from shardtag.decoding.structure import Structure
from shardtag.features.store import Store

AVOIDED: int
FORBIDDEN: int

class Chain:
    def __init__(self, weights: Store, structure: Structure) -> None: ...
