from shardtag.features.lists.resources import Resources
from shardtag.features.templates.lexicon import Lexicon
from shardtag.features.templates.template import Template
from shardtag.features.weights.weights import Weights

def can_score(template: Template, weights: Weights) -> bool: ...

class WordScorer:
    def __init__(
        self,
        template: Template,
        salt: str,
        resources: Resources,
        lexicon: Lexicon | None,
        weights: Weights,
        most_bytes: int = ...,
    ) -> None: ...
