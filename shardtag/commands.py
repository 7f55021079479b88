"""What each subcommand does."""

import json
import sys
from argparse import Namespace
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from dataclasses import fields
from typing import Any

from shardtag.corpus.sources import Source, expand_local, local_source
from shardtag.jobs import applying
from shardtag.jobs.runner import Resources, available_cores
from shardtag.tasks.files import check_writable, refuse_overwriting, replacing
from shardtag.tasks.model import Model
from shardtag.tasks.options import Options
from shardtag.tasks.registry import choose_options


def train(arguments: Namespace) -> None:
    # Not at the top, so that `predict` starts sooner.
    from shardtag.jobs.stopping import Limits
    from shardtag.jobs.training import Training

    chosen: dict[str, Any] = {field.name: getattr(arguments, field.name, None) for field in fields(Options)}
    Training(
        choose_options(preset=arguments.preset, **chosen),
        _sources(arguments, arguments.files),
        arguments.out,
        dev=_sources(arguments, [arguments.dev] if arguments.dev else []),
        shards=arguments.shards,
        limits=Limits(arguments.epochs, arguments.max_epochs),
        resources=_resources(arguments),
        work_dir=arguments.work_dir,
        resume=arguments.resume,
        history=arguments.history,
    ).run()


def predict(arguments: Namespace) -> None:
    sources = _sources(arguments, arguments.files or ["-"])
    if arguments.out:
        check_writable(arguments.out)
        refuse_overwriting(arguments.out, [arguments.model, *(source.name for source in sources)])
    model = Model.load(arguments.model)
    with replacing(arguments.out) if arguments.out else nullcontext(sys.stdout.buffer) as out:
        for text in applying.predict(model, sources, arguments.output, arguments.cores or available_cores()):
            out.write(text)
            out.flush()


def evaluate(arguments: Namespace) -> None:
    sources = _sources(arguments, arguments.files)
    _show(
        applying.evaluate(Model.load(arguments.model), sources, arguments.cores or available_cores()),
        arguments,
    )


def info(arguments: Namespace) -> None:
    _show(Model.load(arguments.model).describe(), arguments)


def _sources(arguments: Namespace, patterns: Iterable[str]) -> list[Source]:
    paths = [path for pattern in patterns for path in expand_local(pattern)]
    return [local_source(path, arguments.encoding, arguments.format) for path in paths]


def _resources(arguments: Namespace) -> Resources:
    return Resources(arguments.runner, arguments.cores, arguments.reducers, arguments.conf_path, arguments.mrjob_args)


def _show(facts: dict[str, Any], arguments: Namespace) -> None:
    text = json.dumps(facts, ensure_ascii=False) if arguments.json else "\n".join(_outline(facts))
    sys.stdout.buffer.write(text.encode() + b"\n")
    sys.stdout.buffer.flush()


def _outline(facts: dict[str, Any], indent: str = "") -> Iterator[str]:
    width = max(map(len, facts), default=0)
    for name, value in facts.items():
        if isinstance(value, dict):
            yield indent + name
            yield from _outline(value, indent + "  ")
            continue
        if isinstance(value, list):
            value = f"{len(value)}: {' '.join(map(str, value[:12]))}{' ...' * (len(value) > 12)}"
        elif isinstance(value, str) and "\n" in value:
            value = f"{len(value.splitlines())} lines (see --json)"
        elif isinstance(value, float):
            value = f"{value:.2f}" if value >= 0.1 or not value else f"{value:g}"
        yield f"{indent}{name:<{width}}  {value}"


COMMANDS = {"train": train, "predict": predict, "eval": evaluate, "info": info}
