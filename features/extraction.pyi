from shardtag.corpus.cells import Cells
from shardtag.features.source import FeatureSource
from shardtag.features.template import Template

class Extractor:
    def __init__(self, template: Template) -> None: ...

class TemplateFeatures(FeatureSource):
    def __init__(self, extractor: Extractor, cells: Cells) -> None: ...
    def keys(self, sentence: int) -> list[list[int]]: ...
