from collections.abc import Sequence

from typing_extensions import Self

from shardtag.decoding.chains.exact import Exact
from shardtag.decoding.chains.structure import Structure
from shardtag.features.arrays import Integers, Labels
from shardtag.features.source import FeatureSource
from shardtag.features.templates.groups import RuleGroup
from shardtag.features.weights.weights import Weights

def fits(weights: Weights, structure: Structure, rules: int) -> bool: ...

class SegmentSearch:
    referred: int
    def __new__(cls, chain: Exact, structure: Structure, rules: int, groups: Sequence[RuleGroup]) -> Self: ...
    def decode(self, source: FeatureSource, masks: Integers | None = None) -> Labels: ...
