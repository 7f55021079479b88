from typing import final

from typing_extensions import Self

from shardtag.features.lists.resources import Resources
from shardtag.features.templates.lexicon import Lexicon
from shardtag.features.templates.template import Template
from shardtag.features.weights.weights import Weights

def can_score(template: Template, weights: Weights) -> bool: ...

@final
class WordScorer:
    def __new__(
        cls,
        template: Template,
        salt: str,
        resources: Resources,
        lexicon: Lexicon | None,
        weights: Weights,
        most_bytes: int = ...,
    ) -> Self: ...
