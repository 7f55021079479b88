from shardtag.decoding.structure import Structure
from shardtag.features.source import FeatureSource
from shardtag.features.store import Store

AVOIDED: int
FORBIDDEN: int

class Chain:
    def __init__(self, weights: Store, structure: Structure) -> None: ...
    def score(self, source: FeatureSource) -> None: ...
