from typing import final

from typing_extensions import Self

from shardtag.features.templates.lexicon import Lexicon
from shardtag.features.templates.template import Template
from shardtag.features.weights.weights import Weights

def fits(template: Template) -> bool: ...

@final
class NgramRows:
    def __new__(cls, template: Template, salt: str, weights: Weights, lexicon: Lexicon | None) -> Self: ...
