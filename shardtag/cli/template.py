"""Print a built-in feature template, to edit and pass to --template."""

from argparse import ArgumentParser, Namespace

from shardtag.cli.output import write
from shardtag.tasks.registry import PRESETS, TASKS, choose_options


def add_flags(parser: ArgumentParser) -> None:
    parser.add_argument("name", choices=[*TASKS, *PRESETS], metavar="NAME", help=" | ".join([*TASKS, *PRESETS]))


def run(arguments: Namespace) -> None:
    options = choose_options("segtag", arguments.name) if arguments.name in PRESETS else choose_options(arguments.name)
    write(options.template)
