"""What each subcommand does."""

import logging
import os
import sys
import tempfile
from argparse import Namespace
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import asdict, fields
from typing import Any

from shardtag.cli.outline import explanation, findings, outline
from shardtag.corpus.records import held_source
from shardtag.corpus.sources import Source, find_sources, source_at
from shardtag.corpus.tokens import json_text
from shardtag.errors import ShardtagError
from shardtag.inputs import read_text
from shardtag.jobs.runners.base import Resources, Runner
from shardtag.jobs.runners.registry import make_runner
from shardtag.jobs.runners.streaming import read_blocks
from shardtag.model import stored_model
from shardtag.storage.files import Files, is_remote
from shardtag.storage.local import refuse_overwriting
from shardtag.tasks.options import Options
from shardtag.tasks.registry import PRESETS, choose_options
from shardtag.tasks.settings import Settings

log = logging.getLogger(__name__)


def train(arguments: Namespace) -> None:
    # Not at the top, so that `predict` starts sooner.
    from shardtag import api
    from shardtag.jobs.sharding import guess_shards

    if arguments.dry_run:
        runner = _runner(arguments)
        earlier = stored_model(arguments.init, runner.files) if arguments.init else None
        chosen = {field.name: getattr(arguments, field.name) for field in fields(Options) if field.name != "task"}
        api.checked_options(
            arguments.task, arguments.preset, earlier, arguments.template, runner.files, arguments.encoding, chosen
        )
        shards = arguments.shards or guess_shards(_sources(runner, arguments, arguments.files))
        return _print_request(runner, arguments.out, shards)
    keywords = {name: value for name, value in vars(arguments).items() if name not in ("command", "dry_run")}
    api.train(data=keywords.pop("files"), **keywords)


def predict(arguments: Namespace) -> None:
    runner = _runner(arguments)
    sources = _sources(runner, arguments, arguments.files or ["-"])
    if arguments.dry_run:
        return _print_applying_request(runner, arguments.model, sources)
    if path := arguments.out != "-" and arguments.out:
        refuse_overwriting(path, [arguments.model, *arguments.dictionary_files, *(each.name for each in sources)])
        runner.files.check_writable(path)
    model = stored_model(arguments.model, runner.files, **_settings(runner.files, arguments))
    if arguments.probabilities and "calibration" not in model.inventory:
        log.warning("the model was trained without --dev, so its probabilities are not calibrated")
    destination = runner.files.replacing(path) if path else nullcontext(sys.stdout.buffer)
    with _working(runner, arguments), destination as out:
        for text in runner.predict(model, sources):
            out.write(text)
            out.flush()


def evaluate(arguments: Namespace) -> None:
    runner = _runner(arguments)
    sources = _sources(runner, arguments, arguments.files)
    if arguments.dry_run:
        return _print_applying_request(runner, arguments.model, sources)
    settings = _settings(runner.files, arguments)
    if arguments.predicted or arguments.against or arguments.column:
        from shardtag.api import compared

        if arguments.runner != "threads":
            raise ShardtagError("--predicted and --against run on this machine: leave out -r")
        predicted = _sources(runner, arguments, [arguments.predicted] if arguments.predicted else [])
        scores = compared(
            arguments.model, sources, predicted, arguments.column, arguments.against, runner.files, settings
        )
    else:
        model = stored_model(arguments.model, runner.files, **settings)
        with _working(runner, arguments):
            scores = runner.evaluate(model, sources)
    _show(scores, arguments)


def explain(arguments: Namespace) -> None:
    if arguments.files and arguments.text is not None:
        raise ShardtagError("explain takes FILE or --text, not both")
    files = Files()
    model = stored_model(arguments.model, files, **_settings(files, arguments))
    if arguments.text is None:
        sources = find_sources(files, arguments.files or ["-"], arguments.encoding, arguments.format)
    else:
        sources = [held_source("--text", [{"text": arguments.text}])]
    for block, format in read_blocks(model.task, sources, gold=False):
        for decisions in model.predictor.each(model.predictor.explain, block, format):
            _write(json_text({"decisions": decisions}) if arguments.json else explanation(decisions, arguments.top))


def check(arguments: Namespace) -> None:
    from shardtag.evaluation.checking import Check

    checker = Check(choose_options(arguments.task, column=arguments.column, gold_tags=arguments.gold_tags))
    faults = []
    for fault in checker.faults(find_sources(Files(), arguments.files, arguments.encoding, arguments.format)):
        faults.append(fault)
        if not arguments.json:
            _write(f"{fault}\n")
    summary = checker.summary()
    _write(json_text({"faults": faults, **summary}) if arguments.json else findings(summary))
    if faults:
        sys.exit(1)


def report(arguments: Namespace) -> None:
    from shardtag.report import page

    if not arguments.files and not arguments.history:
        raise ShardtagError("a report needs GOLD files, --history or both")
    files = Files()
    gold = find_sources(files, arguments.files, arguments.encoding, arguments.format)
    refuse_overwriting(arguments.out, [arguments.model, arguments.history or "", *(source.name for source in gold)])
    files.check_writable(arguments.out)
    model = stored_model(arguments.model, files, **(_settings(files, arguments) if gold else {}))
    history = source_at(files, arguments.history) if arguments.history else None
    with files.replacing(arguments.out) as out:
        out.write(page(os.path.basename(arguments.model), model, history, gold).encode(errors="replace"))
    log.info("saved %s", arguments.out)


def info(arguments: Namespace) -> None:
    _show(stored_model(arguments.model, Files()).describe(), arguments)


def template(arguments: Namespace) -> None:
    task, preset = ("segtag", arguments.name) if arguments.name in PRESETS else (arguments.name, None)
    sys.stdout.buffer.write(choose_options(task, preset).template.encode())


def bundle(arguments: Namespace) -> None:
    from shardtag.jobs.bundle.archive import cached_bundle

    files = Files()
    if arguments.out:
        files.check_writable(arguments.out)
    path = cached_bundle()
    if arguments.out:
        with files.replacing(arguments.out) as out:
            out.write(files.read(path))
    print(arguments.out or path)


def _settings(files: Files, arguments: Namespace) -> dict[str, Any]:
    settings = asdict(Settings.of(arguments))
    for name in ("dictionary", "vocabulary"):
        if paths := getattr(arguments, f"{name}_files", None):
            settings[name] = "".join(read_text(files, path, arguments.encoding) or "" for path in paths)
    return settings


def _runner(arguments: Namespace) -> Runner:
    return make_runner(Resources(**{field.name: getattr(arguments, field.name) for field in fields(Resources)}))


def _sources(runner: Runner, arguments: Namespace, patterns: Iterable[str]) -> list[Source]:
    return find_sources(runner.files, patterns, arguments.encoding, arguments.format)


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
    from shardtag.jobs.runners.job_runner import appliers

    _print_request(runner, model, appliers(sources))


def _show(facts: dict[str, Any], arguments: Namespace) -> None:
    _write(json_text(facts) if arguments.json else "\n".join(outline(facts)) + "\n")


def _write(text: str) -> None:
    sys.stdout.buffer.write(text.encode(errors="replace"))
    sys.stdout.buffer.flush()


COMMANDS = {
    "train": train,
    "predict": predict,
    "eval": evaluate,
    "explain": explain,
    "check": check,
    "report": report,
    "info": info,
    "template": template,
    "bundle": bundle,
}
