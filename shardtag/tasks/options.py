"""The options that decide what is learnt. They are stored in models and checkpoints."""

import math
import os
import re
from dataclasses import dataclass, fields
from numbers import Integral, Real
from typing import Any

import numpy as np

from shardtag.corpus.conllu import FIELDS
from shardtag.decoding.beam import WIDEST
from shardtag.decoding.search import Rival
from shardtag.decoding.violation import Update
from shardtag.errors import ShardtagError
from shardtag.learning.mixing import RULES

LEARNERS = ("pa", "perceptron")
TRIGGERS = {"mistake": Rival.BEST, "margin": Rival.RUNNER_UP, "cost": Rival.COST_AUGMENTED}
SPLITS = ("random", "file")
SEARCHES = ("exact", "beam")
UPDATES = {rule.name.lower().replace("_", "-"): rule for rule in Update}
COLUMNS = tuple(field for field in FIELDS if field not in ("id", "form", "head"))
_ACCEPTED: dict[type, Any] = {int: Integral, float: Real, bool: (Integral, np.bool_)}


def built_in_template(name: str) -> str:
    with open(os.path.join(os.path.dirname(__file__), "templates", f"{name}.txt"), encoding="utf-8") as file:
        return file.read()


@dataclass(frozen=True)
class Options:
    """The defaults here are the paper's, and stand in for fields that an older file lacks: they never change.

    What a user gets by default is each task's `defaults`.
    """

    task: str
    template: str
    seed: int = 0
    learner: str = "pa"
    C: float = 1.0
    trigger: str = "mistake"
    average: bool = False
    mixing: str = "uniform"
    column: str | None = None
    min_count: int = 1
    dropout: float = 0.0
    shuffle: bool = False
    order: int = 1
    search: str = "exact"
    beam: int = 8
    update: str = "max-violation"
    merge: bool = False
    gold_tags: bool = False
    prune: float = 0.0
    shard_by: str = "random"
    spans: bool = True

    def __post_init__(self) -> None:
        for field in fields(self):
            self._settle(field.name, field.type)
        self._check("learner", LEARNERS)
        self._check("trigger", TRIGGERS)
        if self.mixing not in RULES and not re.fullmatch(r"\w+(\.\w+)*:\w+", self.mixing):
            raise ShardtagError(f"--mixing must be one of {', '.join(RULES)} or module:function, not {self.mixing!r}")
        self._check("shard_by", SPLITS)
        self._check("search", SEARCHES)
        self._check("update", UPDATES)
        self._check("order", (1, 2))
        if not 1 <= self.beam <= WIDEST:
            raise ShardtagError(f"--beam must be from 1 to {WIDEST:,}, not {self.beam}")
        if self.column is not None:
            self._check("column", COLUMNS)
        if not 0 < self.C < math.inf:
            raise ShardtagError(f"-C must be above 0 and finite, not {self.C}")
        if not 0 <= self.dropout < 1:
            raise ShardtagError(f"--dropout must be at least 0 and below 1, not {self.dropout}")
        if not 0 <= self.prune < math.inf:
            raise ShardtagError(f"--prune must be at least 0, not {self.prune}")
        if self.min_count < 1:
            raise ShardtagError(f"--min-count must be above 0, not {self.min_count}")
        if not 0 <= self.seed < 1 << 64:
            raise ShardtagError(f"--seed must be from 0 to 2**64 - 1, not {self.seed}")

    def _settle(self, name: str, kind: Any) -> None:
        """Make a value the plain type that is stored, so that 1, 1.0 and numpy's 1 give one model."""
        value = getattr(self, name)
        if not isinstance(value, _ACCEPTED.get(kind, kind)):
            raise ShardtagError(f"the option {name} cannot be {value!r:.40}")
        if kind in _ACCEPTED:
            object.__setattr__(self, name, kind(value))

    def _check(self, name: str, choices: Any) -> None:
        if getattr(self, name) not in choices:
            listed = ", ".join(map(str, choices))
            raise ShardtagError(f"--{name.replace('_', '-')} must be one of {listed}, not {getattr(self, name)!r}")
