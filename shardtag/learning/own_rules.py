"""Mixing rules that users write: `--mixing module:function`. Only training imports one; loading a model never does."""

import importlib
import os
import sys
from types import ModuleType

import numpy as np

from shardtag.errors import ShardtagError
from shardtag.features.store import WEIGHT_LIMIT
from shardtag.learning.mixing import RULES, Changes, Floats, MixingRule


def find_rule(name: str) -> MixingRule:
    if name in RULES:
        return RULES[name]
    module = _module(name)
    function = getattr(module, name.partition(":")[2], None)
    if not callable(function):
        raise ShardtagError(f"--mixing {name}: there is no such function in {module!r}")

    def checked(changes: Changes) -> Floats:
        try:
            mixed = np.asarray(function(changes), np.float64)
        except Exception as error:
            raise ShardtagError(f"--mixing {name} failed: {type(error).__name__}: {error}") from error
        if mixed.shape != (changes.weights,) or not np.isfinite(mixed).all():
            raise ShardtagError(f"--mixing {name} must return one finite number for each of `changes.weights`")
        return mixed.clip(-2 * WEIGHT_LIMIT, 2 * WEIGHT_LIMIT)

    return checked


def rule_files(name: str) -> list[str]:
    """What tasks need in their directory to find the rule. A package must be installed on the nodes instead."""
    if name in RULES:
        return []
    module = _module(name)
    alone = "." not in module.__name__ and not hasattr(module, "__path__")
    return [module.__file__] if alone and module.__file__ else []


def _module(name: str) -> ModuleType:
    if os.getcwd() not in sys.path:
        sys.path.append(os.getcwd())
    try:
        return importlib.import_module(name.partition(":")[0])
    except Exception as error:
        raise ShardtagError(f"--mixing {name}: cannot import it: {type(error).__name__}: {error}") from error
