from shardtag.features.source import FeatureSource

class Dropout(FeatureSource):
    def __init__(self, source: FeatureSource, rate: float, seed: int) -> None: ...
