from shardtag.decoding.search import Rival, Search
from shardtag.features.store import Store
from shardtag.features.table import Table

class Learner:
    examples: int
    errors: int
    updates: int
    non_violations: int
    loss: float
    def __init__(
        self, weights: Store, rival: Rival, perceptron: bool, aggressiveness: float, vocabulary: Store | None = None
    ) -> None: ...
    def learn(self, search: Search) -> None: ...
    def undo(self) -> None: ...
    def take_changes(self, average: bool) -> Table: ...
