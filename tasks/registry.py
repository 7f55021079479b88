"""The tasks by name, and their options from a user's choices."""

from typing import Any

from shardtag.corpus.errors import ShardtagError
from shardtag.tasks.label import Label
from shardtag.tasks.options import Options, built_in_template
from shardtag.tasks.parse import Parse
from shardtag.tasks.seg import Seg
from shardtag.tasks.segtag import SegTag
from shardtag.tasks.settings import Settings
from shardtag.tasks.task import Inventory, Task

TASKS: dict[str, type[Task]] = {"segtag": SegTag, "seg": Seg, "label": Label, "parse": Parse}
PRESETS = ("paper",)


def make_task(options: Options, inventory: Inventory | None = None, settings: Settings | None = None) -> Task:
    return _task_class(options.task)(options, inventory, settings)


def choose_options(task: str, preset: str | None = None, **chosen: Any) -> Options:
    """The task's defaults or the preset, under whatever is chosen and not None."""
    kind = _task_class(task)
    if preset is None:
        base: dict[str, Any] = {**kind.defaults, "template": "\n".join(map(built_in_template, kind.default_templates))}
    elif preset in PRESETS:
        base = {"template": "\n".join(map(built_in_template, ("paper", *kind.default_templates[1:])))}
        base["search"] = kind.defaults.get("search", "exact")
    else:
        raise ShardtagError(f"--preset must be one of {', '.join(PRESETS)}, not {preset!r}")
    if chosen.get("beam") is not None:
        base["search"] = "beam"
    return Options(task, **{**base, **{name: value for name, value in chosen.items() if value is not None}})


def _task_class(name: str) -> type[Task]:
    if name not in TASKS:
        raise ShardtagError(f"the task must be one of {', '.join(TASKS)}, not {name!r}")
    return TASKS[name]
