from shardtag.corpus.cells import Cells
from shardtag.features.lexicon import Lexicon
from shardtag.features.resources import Resources
from shardtag.features.source import FeatureSource
from shardtag.features.template import Template

class Extractor:
    def __init__(self, template: Template, salt: str = "", resources: Resources = ...) -> None: ...

class TemplateFeatures(FeatureSource):
    def __init__(self, extractor: Extractor, cells: Cells, lexicon: Lexicon | None = None) -> None: ...
    def keys(self, sentence: int, pairs: bool = False) -> list[list[int]]: ...
