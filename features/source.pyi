class FeatureSource:
    sentences: int
    tokens: int
