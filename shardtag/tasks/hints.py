"""What the tasks share of word lists that are evidence. A list is held as the text of features/groups.py."""

from collections.abc import Iterable
from dataclasses import replace

from shardtag.features.groups import entries_of, grouped
from shardtag.features.template import HINT_VIEWS
from shardtag.tasks.options import Options


def mentions(template: str, views: tuple[str, ...]) -> bool:
    lines = [line for line in template.split("\n") if not line.lstrip().startswith("#")]
    return any(f"%{view}[" in line for view in views for line in lines)


def trained_with_hints(options: Options, hints: str, features: str) -> Options:
    """The options of a model that learns to weigh a list, by these template lines unless its own template does."""
    template = options.template if mentions(options.template, HINT_VIEWS) else f"{options.template}\n{features}"
    return replace(options, template=template, hints=grouped(entries_of(options.hints + hints)))


def unlearnt(entries: Iterable[tuple[str, str]], options: Options) -> list[tuple[str, str]]:
    """The entries that the model's own list lacks. To weigh the others again would count them twice."""
    learnt = set(entries_of(options.hints))
    return [entry for entry in entries if entry not in learnt]


def with_more_hints(options: Options, hints: str) -> Options:
    """A list that is given at prediction joins the model's own, if it has learnt to weigh one."""
    return replace(options, hints=options.hints + hints) if options.hints and hints else options
