"""Apply a model to text."""

import logging
import sys
from argparse import ArgumentParser, Namespace
from contextlib import nullcontext

from shardtag.cli.running import add_runner_flags, chosen_runner, print_request_to_apply, scratch_space
from shardtag.cli.shared import COUNT, DICT, GOLD_TAGS, find_inputs, load_model, read_word_lists
from shardtag.corpus.formats.registry import OUTPUTS
from shardtag.storage.local import refuse_overwriting
from shardtag.tasks.settings import Settings

log = logging.getLogger(__name__)


def add_flags(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("model", metavar="MODEL")
    add("files", nargs="*", metavar="FILE", help="default: standard input")
    add("--output", choices=OUTPUTS, help="the form of the results")
    add("-o", "--out", metavar="PATH_OR_URI", help="default, or -: standard output")
    add("--nbest", **COUNT, help="the best N outputs too, with their scores, as JSON Lines")
    add("--probabilities", action="store_true", help="each token's probability too, as JSON Lines")
    add("--dict", **DICT)
    add("--gold-tags", **GOLD_TAGS)
    add_runner_flags(parser)


def run(arguments: Namespace) -> None:
    runner = chosen_runner(arguments)
    sources = find_inputs(arguments.files or ["-"], runner.files, arguments)
    if arguments.dry_run:
        return print_request_to_apply(runner, arguments.model, sources)
    path = None if arguments.out == "-" else arguments.out
    if path:
        refuse_overwriting(path, [arguments.model, *arguments.dictionary_files, *(source.name for source in sources)])
        runner.files.check_writable(path)
    settings = Settings(
        output=arguments.output,
        gold_tags=arguments.gold_tags,
        nbest=arguments.nbest,
        probabilities=arguments.probabilities,
        dictionary=read_word_lists(arguments.dictionary_files, runner.files, arguments),
        max_bad=arguments.max_bad,
    )
    model = load_model(arguments.model, runner.files, settings)
    if arguments.probabilities and not model.labels.calibration:
        log.warning("the model was trained without --dev, so its probabilities are not calibrated")
    destination = runner.files.replacing(path) if path else nullcontext(sys.stdout.buffer)
    with scratch_space(runner, arguments), destination as out:
        for text in runner.predict(model, sources):
            out.write(text)
            out.flush()
