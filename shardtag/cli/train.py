"""Train a model."""

import math
import re
from argparse import ArgumentParser, ArgumentTypeError, BooleanOptionalAction, Namespace
from dataclasses import fields

from shardtag.api import train
from shardtag.cli.running import add_runner_flags, chosen_runner, print_request
from shardtag.cli.shared import (
    COLUMN,
    COUNT,
    FILE_LIST,
    GOLD_TAGS,
    add_export_flags,
    add_hint_flags,
    find_inputs,
    load_model,
)
from shardtag.components.options import LEARNERS, SEARCHES, SPLITS, TRIGGERS, UPDATES, Options
from shardtag.errors import ShardtagError
from shardtag.inputs import NamedFile
from shardtag.jobs.core.sharding import guess_shards
from shardtag.learning.mixing import RULES
from shardtag.tasks.registry import PRESETS, TASKS
from shardtag.training_builder import checked_options


def add_flags(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("task", choices=TASKS, metavar="TASK", help=" | ".join(TASKS))
    add("files", nargs="*", metavar="FILE", help="training data: files, directories or globs")
    add("-o", "--out", required=True, metavar="MODEL", help="where to save the model")
    add("--dev", action="append", metavar="FILE", help="score each epoch on this, and keep the best; quote a glob")
    add("--partial", **FILE_LIST, help='learn from records with a "text" of which some slices are "known"')
    add("--silver", **FILE_LIST, help="model-labelled data, learnt before any gold data: see `predict --probabilities`")
    add("--init", metavar="MODEL", help="go on from this model, with its features and options")
    add("--history", metavar="FILE", help="write one JSON object an epoch")
    add("--resume", action="store_true", help="go on from the checkpoint in the work directory")
    add("--max-time", type=_duration, default=math.inf, metavar="TIME", help="stop in time: 90s, 30m or 2h")
    add_learning_flags(parser)
    add_runner_flags(parser)


def add_learning_flags(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("learning", "Where no default is given, it depends on the task.").add_argument
    add("--epochs", **COUNT, help="run exactly this many (default: until convergence)")
    add("--max-epochs", **COUNT, default=150, help="stop here without convergence (default: 150)")
    add("--preset", choices=PRESETS, help="the paper's Algorithm 2 in place of our defaults")
    add("--shards", **COUNT, help="default: one for each 500,000 tokens, from 2 to 256")
    add("--shard-by", choices=SPLITS, help="file: make each file a shard (default: random)")
    add("--batch", **COUNT, help="sentences of a shard that cores search side by side (default: by their length)")
    add("--seed", type=int, metavar="N", help="of the shuffle (default: 0)")
    add("--mixing", metavar="RULE", help=" | ".join([*RULES, "module:function"]) + " (default: momentum)")
    add("--learner", choices=LEARNERS, help="default: pa")
    add("-C", type=float, metavar="FLOAT", help="PA's largest step (default: 1)")
    add("--trigger", choices=TRIGGERS, help="when to update (default: cost; label and parse: mistake)")
    add("--average", action=BooleanOptionalAction, help="predict with the weights' average over time")
    add("--dropout", type=float, metavar="SHARE", help="hide this share of the features from each update")
    add("--shuffle", action=BooleanOptionalAction, help="reorder each run of 512 sentences in every epoch")
    add("--search", choices=SEARCHES, help="default: exact, or beam if --beam is given")
    add("--beam", **COUNT, help="the beam's width; 1 is greedy search (default: 8; parse and ud: 6)")
    add("--update", choices=UPDATES, help="where a beam search updates (default: max-violation)")
    add("--merge", action=BooleanOptionalAction, help="parse: merge states that the features cannot tell apart")
    add("--gold-tags", **GOLD_TAGS, default=None)
    add(
        "--spans", action=BooleanOptionalAction, help="label: read B- and I- labels as spans (default: if they look so)"
    )
    add("--prune", type=float, metavar="FLOAT", help="drop weights below this share of the mean, and round the rest")
    add("--order", type=int, choices=(1, 2), help="how many earlier labels a label depends on (default: 1)")
    add("--template", metavar="FILE", help="features, as CRF++ has them: see `shardtag template`")
    add("--min-count", **COUNT, help="give no weights to features seen fewer times (default: 1)")
    add("--column", **COLUMN)
    add("--normalise", action=BooleanOptionalAction, help="segmenters: keep Latin words whole, and read 這 as 这")
    add("--classes", **FILE_LIST, help="word classes, from `shardtag classes` or Brown clustering")
    add_hint_flags(parser)
    add_export_flags(parser)


def _duration(text: str) -> float:
    match = re.fullmatch(r"(\d+(?:\.\d+)?)([smh]?)", text)
    if not match:
        raise ArgumentTypeError(f"expected a time such as 90s, 30m or 2h, not {text!r}")
    return float(match[1]) * {"m": 60, "h": 3600}.get(match[2], 1)


def run(arguments: Namespace) -> None:
    if not (arguments.files or arguments.partial or arguments.silver):
        raise ShardtagError("there is no FILE to learn from")
    if arguments.dry_run:
        return _dry_run(arguments)
    # Every other flag is a keyword of `shardtag.train`.
    own = ("command", "dry_run", "files", "hint_files")
    keywords = {name: value for name, value in vars(arguments).items() if name not in own}
    train(data=arguments.files or None, hints=list(map(NamedFile, arguments.hint_files)) or None, **keywords)


def _dry_run(arguments: Namespace) -> None:
    """Check the options, and print the request for a cluster of the size that the data needs."""
    runner = chosen_runner(arguments)
    files = runner.files
    init = load_model(arguments.init, files) if arguments.init else None
    names = [field.name for field in fields(Options) if field.name != "task"]
    options = {name: getattr(arguments, name) for name in names}
    checked_options(arguments.task, arguments.preset, init, arguments.template, files, options)
    paths = arguments.files + arguments.partial + arguments.silver
    shards = arguments.shards or guess_shards(find_inputs(paths, files, arguments))
    print_request(runner, arguments.out, shards)
