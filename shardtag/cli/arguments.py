"""The command line's flags."""

import math
import re
from argparse import ArgumentParser, ArgumentTypeError, BooleanOptionalAction, Namespace
from typing import Any

from shardtag.corpus.formats import FORMATS
from shardtag.jobs.runners.registry import RUNNERS
from shardtag.learning.mixing import RULES
from shardtag.tasks.options import COLUMNS, LEARNERS, SEARCHES, SPLITS, TRIGGERS, UPDATES
from shardtag.tasks.registry import PRESETS, TASKS
from shardtag.version import VERSION


def parse_arguments(words: list[str]) -> Namespace:
    cut = words.index("--") if "--" in words else len(words)
    parser = ArgumentParser("shardtag", description="Train and apply linear structured models.", allow_abbrev=False)
    parser.add_argument("--version", action="version", version=f"shardtag {VERSION}")
    commands = parser.add_subparsers(dest="command", required=True)
    for name, define in _COMMANDS.items():
        define(commands.add_parser(name, help=define.__doc__, description=define.__doc__, allow_abbrev=False))
    if not words or words[0] not in _COMMANDS:
        parser.parse_args(words[:cut])
    # Only a parser without subcommands lets files and flags come in any order.
    known = Namespace(command=words[0], mrjob_args=words[cut + 1 :])
    command = commands.choices[words[0]]
    arguments: Namespace = command.parse_intermixed_args(words[1:cut], known)
    if arguments.mrjob_args and "runner" not in arguments:
        command.error("what follows -- is for mrjob, which this command does not use")
    for name, value in vars(arguments).items():
        # Most likely a shell variable that is not set.
        if value == "" and name != "text":
            command.error(f"the {name.replace('_', ' ')} argument is empty")
    return arguments


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise ArgumentTypeError(f"expected a whole number above 0, not {text!r}")
    return int(text)


def _duration(text: str) -> float:
    if not (match := re.fullmatch(r"(\d+(?:\.\d+)?)([smh]?)", text)):
        raise ArgumentTypeError(f"expected a time such as 90s, 30m or 2h, not {text!r}")
    return float(match[1]) * {"m": 60, "h": 3600}.get(match[2], 1)


_COUNT: dict[str, Any] = {"type": _count, "metavar": "N"}
_GOLD_TAGS: dict[str, Any] = {"action": "store_true", "help": "parse: use the file's own tags and morphology"}
_COLUMN: dict[str, Any] = {
    "type": str.lower,
    "choices": COLUMNS,
    "metavar": "NAME",
    "help": "the tags' column in CoNLL-U (default: upos)",
}
_LISTS: dict[str, Any] = {"action": "append", "default": [], "metavar": "FILE"}
_DICT: dict[str, Any] = {**_LISTS, "dest": "dictionary_files", "help": "words to keep whole, as jieba lists them"}


def _train(parser: ArgumentParser) -> None:
    """Train a model."""
    add = parser.add_argument
    add("task", choices=TASKS, metavar="TASK", help=" | ".join(TASKS))
    add("files", nargs="+", metavar="FILE", help="training data: files, directories or globs")
    add("-o", "--out", required=True, metavar="MODEL", help="where to save the model")
    add("--dev", action="append", metavar="FILE", help="score each epoch on this, and keep the best; quote a glob")
    add("--init", metavar="MODEL", help="go on from this model, with its features and options")
    add("--history", metavar="FILE", help="write one JSON object an epoch")
    add("--resume", action="store_true", help="go on from the checkpoint in the work directory")
    add("--epochs", **_COUNT, help="run exactly this many (default: until convergence)")
    add("--max-epochs", **_COUNT, default=150, help="stop here without convergence (default: 150)")
    add("--max-time", type=_duration, default=math.inf, metavar="TIME", help="stop in time: 90s, 30m or 2h")

    add = parser.add_argument_group("learning", "Where no default is given, it depends on the task.").add_argument
    add("--preset", choices=PRESETS, help="the paper's Algorithm 2 in place of our defaults")
    add("--shards", **_COUNT, help="default: one for each 500,000 tokens, from 2 to 256")
    add("--shard-by", choices=SPLITS, help="file: make each file a shard (default: random)")
    add("--seed", type=int, metavar="N", help="of the shuffle (default: 0)")
    add("--mixing", metavar="RULE", help=" | ".join([*RULES, "module:function"]) + " (default: momentum)")
    add("--learner", choices=LEARNERS, help="default: pa")
    add("-C", type=float, metavar="FLOAT", help="PA's largest step (default: 1)")
    add("--trigger", choices=TRIGGERS, help="update on mistakes, on thin margins, or by cost-augmented search")
    add("--average", action=BooleanOptionalAction, help="predict with the weights' average over time")
    add("--dropout", type=float, metavar="SHARE", help="hide this share of the features from each update")
    add("--shuffle", action=BooleanOptionalAction, help="take a shard's sentences in a new order each epoch")
    add("--search", choices=SEARCHES, help="default: exact, or beam if --beam is given")
    add("--beam", **_COUNT, help="the beam's width; 1 is greedy search (default: 8; parse: 4)")
    add("--update", choices=UPDATES, help="where a beam search updates (default: max-violation)")
    add("--merge", action=BooleanOptionalAction, help="parse: merge states that the features cannot tell apart")
    add("--gold-tags", **_GOLD_TAGS, default=None)
    add(
        "--spans", action=BooleanOptionalAction, help="label: read B- and I- labels as spans (default: if they look so)"
    )
    add("--prune", type=float, metavar="FLOAT", help="drop weights below this share of the mean, and round the rest")
    add("--order", type=int, choices=(1, 2), help="how many earlier labels a label depends on (default: 1)")
    add("--template", metavar="FILE", help="features, as CRF++ has them: see `shardtag template`")
    add("--min-count", **_COUNT, help="give no weights to features seen fewer times (default: 1)")
    add("--column", **_COLUMN)
    _running(parser)


def _predict(parser: ArgumentParser) -> None:
    """Apply a model to text."""
    add = parser.add_argument
    add("model", metavar="MODEL")
    add("files", nargs="*", metavar="FILE", help="default: standard input")
    add("--output", choices=("text", "jsonl", "conllu"), help="the form of the results")
    add("-o", "--out", metavar="PATH_OR_URI", help="default, or -: standard output")
    add("--nbest", **_COUNT, help="the best N outputs too, with their scores, as JSON Lines")
    add("--probabilities", action="store_true", help="each token's probability too, as JSON Lines")
    add("--dict", **_DICT)
    add("--gold-tags", **_GOLD_TAGS)
    _running(parser)


def _eval(parser: ArgumentParser) -> None:
    """Score a model on data with answers."""
    parser.add_argument("model", metavar="MODEL", help="with --predicted, a task's name will do")
    parser.add_argument("files", nargs="+", metavar="GOLD")
    parser.add_argument("--predicted", metavar="FILE", help="score this output of any tool in place of the model's")
    parser.add_argument("--column", **_COLUMN)
    parser.add_argument(
        "--against", metavar="MODEL", help="give this model's score, and the lead over it with a 95%% interval"
    )
    parser.add_argument("--vocabulary", **_LISTS, dest="vocabulary_files", help="the words that are not OOV")
    parser.add_argument("--dict", **_DICT)
    parser.add_argument("--json", action="store_true", help="one object of unrounded percentages")
    parser.add_argument("--gold-tags", **_GOLD_TAGS)
    parser.add_argument("--no-punct", action="store_true", help="parse: leave out words whose gold tag is punctuation")
    _running(parser)


def _explain(parser: ArgumentParser) -> None:
    """Show the features and weights behind each decision."""
    add = parser.add_argument
    add("model", metavar="MODEL")
    add("files", nargs="*", metavar="FILE", help="as for predict (default: standard input)")
    add("--text", metavar="SENTENCE", help="explain this in place of a file")
    add("--top", **_COUNT, default=6, help="features to show for each decision (default: 6)")
    add("--json", action="store_true", help="one object a sentence, with all its features")
    add("--dict", **_DICT)
    add("--gold-tags", **_GOLD_TAGS)
    _reading(parser)


def _check(parser: ArgumentParser) -> None:
    """List all the faults of training data, its labels, and those that may be slips."""
    add = parser.add_argument
    add("task", choices=TASKS, metavar="TASK", help=" | ".join(TASKS))
    add("files", nargs="+", metavar="FILE")
    add("--json", action="store_true", help="one object")
    add("--column", **_COLUMN)
    add("--gold-tags", **_GOLD_TAGS)
    _reading(parser)


def _report(parser: ArgumentParser) -> None:
    """Write one HTML page about a run: its learning curves, its shards, its scores and its mistakes."""
    add = parser.add_argument
    add("model", metavar="MODEL")
    add("files", nargs="*", metavar="GOLD", help="data with answers, for the scores and the mistakes")
    add("--history", metavar="FILE", help="what `train --history` wrote, for the curves and the shards")
    add("-o", "--out", required=True, metavar="PAGE")
    add("--gold-tags", **_GOLD_TAGS)
    _reading(parser)


def _info(parser: ArgumentParser) -> None:
    """Describe a model."""
    parser.add_argument("model", metavar="MODEL")
    parser.add_argument("--json", action="store_true", help="one object, with all labels and the template")


def _template(parser: ArgumentParser) -> None:
    """Print a built-in feature template, to edit and pass to --template."""
    parser.add_argument("name", choices=[*TASKS, *PRESETS], metavar="NAME", help=" | ".join([*TASKS, *PRESETS]))


def _bundle(parser: ArgumentParser) -> None:
    """Pack shardtag and a Python into one archive for a cluster's nodes, and print its path."""
    parser.add_argument("-o", "--out", metavar="PATH_OR_URI", help="copy it there (default: leave it in the cache)")


def _reading(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("input").add_argument
    add("--format", choices=FORMATS, metavar="NAME", help=f"{' | '.join(FORMATS)} (default: recognised)")
    add("--encoding", metavar="NAME", help="default: utf-8, or what a byte order mark says")


def _running(parser: ArgumentParser) -> None:
    _reading(parser)
    parser.add_argument("--max-bad", type=int, default=0, metavar="N", help="skip and list up to N bad records")
    add = parser.add_argument_group("running", "Options after -- go to mrjob.").add_argument
    add("-r", "--runner", choices=RUNNERS, default="threads", help="default: threads")
    add("--cores", **_COUNT, help="default: all")
    add("--reducers", **_COUNT, help="for each of mrjob's jobs (default: as suits its size)")
    add("--work-dir", metavar="DIR_OR_URI", help="for checkpoints and scratch files (default: MODEL.work)")
    add("-c", "--conf-path", dest="conf_paths", action="append", default=[], metavar="FILE", help="an mrjob.conf")
    add("--queue", metavar="NAME", help="the YARN queue")
    add("--bundle", metavar="PATH_OR_URI", help="what cluster nodes run shardtag from (see `shardtag bundle`)")
    add("--cluster-id", metavar="ID", help="an EMR cluster of yours, which is left running")
    add("--dry-run", action="store_true", help="print the EMR cluster request, and spend nothing")


_COMMANDS = {
    "train": _train,
    "predict": _predict,
    "eval": _eval,
    "explain": _explain,
    "check": _check,
    "report": _report,
    "info": _info,
    "template": _template,
    "bundle": _bundle,
}
