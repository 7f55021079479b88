"""What each subcommand does."""

import json
import logging
import os
import sys
import tempfile
import time
from argparse import Namespace
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import fields
from typing import Any

from shardtag.corpus.errors import DataError, TemplateError
from shardtag.corpus.sources import Source
from shardtag.jobs.runner import Resources, Runner
from shardtag.jobs.runners import make_runner
from shardtag.jobs.storage import Files, is_remote
from shardtag.outline import outline
from shardtag.tasks.files import refuse_overwriting
from shardtag.tasks.model import Model
from shardtag.tasks.options import Options
from shardtag.tasks.registry import PRESETS, TASKS, choose_options
from shardtag.tasks.settings import Settings

log = logging.getLogger(__name__)


def train(arguments: Namespace) -> None:
    # Not at the top, so that `predict` starts sooner.
    from shardtag.jobs.sharding import guess_shards
    from shardtag.jobs.stopping import Limits
    from shardtag.jobs.training import Training

    runner = _runner(arguments)
    chosen: dict[str, Any] = {field.name: getattr(arguments, field.name, None) for field in fields(Options)}
    if arguments.template_file:
        chosen["template"] = _read_template(runner.files, arguments.template_file, arguments.encoding)
        TASKS[arguments.task].check_template(chosen["template"], arguments.template_file)
    training = Training(
        choose_options(preset=arguments.preset, **chosen),
        _sources(runner, arguments, arguments.files),
        arguments.out,
        dev=_sources(runner, arguments, [arguments.dev] if arguments.dev else []),
        shards=arguments.shards,
        limits=Limits(arguments.epochs, arguments.max_epochs, time.monotonic() + arguments.max_time),
        work_dir=arguments.work_dir,
        resume=arguments.resume,
        history=arguments.history,
    )
    if training.options.search == "exact" and (arguments.update or arguments.beam):
        log.warning("--update and --beam have no effect on exact search: add --search beam")
    if arguments.dry_run:
        return _print_request(runner, arguments.out, arguments.shards or guess_shards(training.sources))
    try:
        training.run(runner)
    except TemplateError as error:
        # The options keep the template's text, but not its path.
        raise DataError(arguments.template_file or error.source, error.line, error.cause) from None


def predict(arguments: Namespace) -> None:
    runner = _runner(arguments)
    sources = _sources(runner, arguments, arguments.files or ["-"])
    if arguments.dry_run:
        return _print_applying_request(runner, arguments.model, sources)
    if arguments.out:
        refuse_overwriting(arguments.out, [arguments.model, *(source.name for source in sources)])
        runner.files.check_writable(arguments.out)
    model = _load(runner.files, arguments.model, Settings.of(arguments))
    destination = runner.files.replacing(arguments.out) if arguments.out else nullcontext(sys.stdout.buffer)
    with _working(runner, arguments), destination as out:
        for text in runner.predict(model, sources):
            out.write(text)
            out.flush()


def evaluate(arguments: Namespace) -> None:
    runner = _runner(arguments)
    sources = _sources(runner, arguments, arguments.files)
    if arguments.dry_run:
        return _print_applying_request(runner, arguments.model, sources)
    model = _load(runner.files, arguments.model, Settings.of(arguments))
    with _working(runner, arguments):
        _show(runner.evaluate(model, sources), arguments)


def info(arguments: Namespace) -> None:
    _show(_load(Files(), arguments.model).describe(), arguments)


def template(arguments: Namespace) -> None:
    task, preset = ("segtag", arguments.name) if arguments.name in PRESETS else (arguments.name, None)
    sys.stdout.buffer.write(choose_options(task, preset).template.encode())


def bundle(arguments: Namespace) -> None:
    from shardtag.jobs.bundle import cached_bundle

    files = Files()
    if arguments.out:
        files.check_writable(arguments.out)
    path = cached_bundle()
    if arguments.out:
        with files.replacing(arguments.out) as out:
            out.write(files.read(path))
    print(arguments.out or path)


def _read_template(files: Files, path: str, encoding: str | None) -> str:
    try:
        text = "".join(block.text for block in files.source(path, None, None).blocks())
    except DataError:
        # --encoding is the data's, and may be the template's too.
        text = "".join(block.text for block in files.source(path, encoding, None).blocks())
    return text


def _load(files: Files, path: str, settings: Settings | None = None) -> Model:
    return Model.unpack(files.read(path), path, settings)


def _runner(arguments: Namespace) -> Runner:
    return make_runner(Resources(**{field.name: getattr(arguments, field.name) for field in fields(Resources)}))


def _sources(runner: Runner, arguments: Namespace, patterns: Iterable[str]) -> list[Source]:
    return runner.files.sources(patterns, arguments.encoding, arguments.format)


@contextmanager
def _working(runner: Runner, arguments: Namespace) -> Iterator[None]:
    """Scratch space for applying a model, beside that of any other run in the same --work-dir."""
    local, remote = arguments.work_dir, None
    if local and is_remote(local):
        remote, local = f"{local.rstrip('/')}/shardtag-{arguments.command}-{os.urandom(4).hex()}", None
    elif local:
        os.makedirs(local := os.path.abspath(local), exist_ok=True)
    name = os.path.basename(arguments.model)
    with tempfile.TemporaryDirectory(prefix="shardtag-", dir=local) as scratch, runner.begun(name, scratch, remote):
        yield


def _print_request(runner: Runner, model: str, tasks: int) -> None:
    with tempfile.TemporaryDirectory() as scratch, runner.begun(os.path.basename(model), scratch):
        runner.expect_tasks(tasks)
        print(runner.describe_request())


def _print_applying_request(runner: Runner, model: str, sources: list[Source]) -> None:
    from shardtag.jobs.job_runner import appliers

    _print_request(runner, model, appliers(sources))


def _show(facts: dict[str, Any], arguments: Namespace) -> None:
    text = json.dumps(facts, ensure_ascii=False) if arguments.json else "\n".join(outline(facts))
    sys.stdout.buffer.write(text.encode() + b"\n")
    sys.stdout.buffer.flush()


COMMANDS = {"train": train, "predict": predict, "eval": evaluate, "info": info, "template": template, "bundle": bundle}
