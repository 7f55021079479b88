"""The formats by name, and the choice among them."""

import logging

from shardtag.corpus.formats.base import Fit, Format
from shardtag.corpus.formats.columns import Columns
from shardtag.corpus.formats.conllu import Conllu
from shardtag.corpus.formats.crfsuite import Crfsuite
from shardtag.corpus.formats.jsonl import Jsonl
from shardtag.corpus.formats.tagged import Tagged, TaggedHash, TaggedUnderscore
from shardtag.corpus.formats.text import Text, Words
from shardtag.corpus.schema import Schema
from shardtag.errors import DataError, Notice, ShardtagError, option

log = logging.getLogger(__name__)

_ALL = (Text(), Words(), Tagged(), TaggedUnderscore(), TaggedHash(), Conllu(), Columns(), Crfsuite(), Jsonl())
FORMATS: dict[str, Format] = {format.name: format for format in _ALL}
OUTPUTS = ("text", "jsonl", "conllu")  # those that a user may ask for, whatever the input


def named_format(name: str, schema: Schema) -> Format:
    """The format that the user named."""
    readable = [format.name for format in FORMATS.values() if format.serves(schema)]
    if name not in readable:
        raise ShardtagError(f"{schema.task} reads {', '.join(readable)} here, not {option('format', name)}")
    return FORMATS[name]


def choose_format(path: str, sample: list[str], schema: Schema) -> Format:
    """The format that fits a file's first lines best, of those that the task reads. None or two is an error."""
    fits = {format: format.fit(sample, schema) for format in FORMATS.values()}
    ranks = {format: (fit, path.endswith(format.endings)) for format, fit in fits.items() if format.serves(schema)}
    best = max(ranks.values())
    candidates = [format for format, rank in ranks.items() if rank == best or not best[0]]
    surest = max(fits, key=fits.__getitem__)
    if fits[surest] > max(best[0], Fit.POSSIBLE):
        _object(path, surest, candidates[0], schema)
    if not best[0] or len(candidates) > 1:
        names = " or ".join(format.name for format in candidates)
        cause = f"this could be {names}" if best[0] else f"this does not look like {names}"
        raise DataError(path, 1, f"{cause}: name the {option('format')}")
    return candidates[0]


def _object(path: str, apparent: Format, readable: Format, schema: Schema) -> None:
    """Speak up about a file that is in a format which the task does not read."""
    if schema.gold:
        advice = f"use the task label, or if it is {readable.description}, {option('format', readable.name)}"
        raise DataError(path, 1, f"this looks like {apparent.description}, which {schema.task} does not read: {advice}")
    if readable.name == "text":
        advice = f"between models, use {option('output', 'conllu')}; or name the {option('format')}"
        cause = f"{path} seems to hold answers, but is read as plain text"
        log.warning(Notice(f"{cause}: to score a model, use eval; {advice}"))


def output_format(read: Format, output: str | None, schema: Schema) -> Format:
    """The format in which to answer a file. Unless the user names one, it is the file's own."""
    if output not in (None, "text"):
        return FORMATS[output]
    if read.name == "columns" or (output is None and read.name != "text"):
        return read
    return FORMATS["conllu" if schema.has_trees else "crfsuite" if schema.ready_made else "text"]
