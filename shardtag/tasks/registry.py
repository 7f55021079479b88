"""The tasks by name, and their options from a user's choices."""

import importlib
from dataclasses import asdict, fields
from typing import Any

from shardtag.errors import ShardtagError
from shardtag.learning.mixing import RULES
from shardtag.tasks.options import Options, built_in_template
from shardtag.tasks.settings import Settings
from shardtag.tasks.task import Inventory, Task

# Each is the class of that name in the module of its own, which is imported on first use.
TASKS = {"segtag": "SegTag", "seg": "Seg", "label": "Label", "parse": "Parse"}
PRESETS = ("paper",)


def make_task(options: Options, inventory: Inventory | None = None, settings: Settings | None = None) -> Task:
    return task_class(options.task)(options, inventory, settings)


def make_reader(options: Options, inventory: Inventory | None = None, max_bad: int = 0) -> Task:
    """The task as training needs it."""
    return make_task(options, inventory, Settings(gold_tags=options.gold_tags, max_bad=max_bad))


def choose_options(task: str, preset: str | None = None, earlier: Options | None = None, **chosen: Any) -> Options:
    """The task's defaults or the preset or an earlier model's options, under whatever is chosen and not None."""
    kind = task_class(task)
    if unknown := chosen.keys() - {field.name for field in fields(Options)}:
        raise TypeError(f"there is no option {min(unknown)!r}")
    if earlier is not None:
        if preset is not None:
            raise ShardtagError("--init takes its options from the model: leave out --preset")
        base: dict[str, Any] = _continued(earlier, {**chosen, "task": task})
    elif preset is None:
        base = {**kind.defaults, "template": "\n".join(map(built_in_template, kind.default_templates))}
    elif preset in PRESETS:
        base = {"template": "\n".join(map(built_in_template, ("paper", *kind.default_templates[1:])))}
        base["search"] = kind.defaults.get("search", "exact")
    else:
        raise ShardtagError(f"--preset must be one of {', '.join(PRESETS)}, not {preset!r}")
    if chosen.get("beam") is not None:
        base["search"] = "beam"
    return Options(task, **{**base, **{name: value for name, value in chosen.items() if value is not None}})


def _continued(earlier: Options, chosen: dict[str, Any]) -> dict[str, Any]:
    options = asdict(earlier)
    for name in ("task", "gold_tags", "spans", "template"):
        if chosen.get(name) not in (None, options[name]):
            raise ShardtagError(f"--init: the {name.replace('_', ' ')} cannot differ from the model's")
    del options["task"], options["shard_by"]
    # A file never chooses code to run.
    if earlier.mixing not in RULES and chosen.get("mixing") is None:
        raise ShardtagError(f"--init: the model was trained with --mixing {earlier.mixing}: give that, or another")
    return options


def task_class(name: str) -> type[Task]:
    if name not in TASKS:
        raise ShardtagError(f"the task must be one of {', '.join(TASKS)}, not {name!r}")
    kind: type[Task] = getattr(importlib.import_module(f"shardtag.tasks.{name}"), TASKS[name])
    return kind
