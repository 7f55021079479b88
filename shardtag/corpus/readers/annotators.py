"""Exports with files for each annotator. They are compared before any is read alone, wherever that will be."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from shardtag.corpus.exports.joint import Texts, joint_verdicts
from shardtag.corpus.io.sources import Source
from shardtag.corpus.readers.opening import open_source
from shardtag.corpus.schema import ENTITY, Schema
from shardtag.errors import ShardtagError
from shardtag.storage.files import is_remote
from shardtag.storage.streams import content_ending

MOST_BYTES = 1 << 28  # more than people annotate several times over; a larger corpus need not pass through the driver
_OF_TOKENS = (".tsv",)  # WebAnno's ending. No other format with several annotators serves a task but ner.
_OF_SPANS = (".json", ".jsonl", ".ndjson", ".csv", ".parquet", *_OF_TOKENS)


def with_annotators_merged(sources: Sequence[Source], schema: Schema) -> list[Source]:
    """Return the files, with the verdicts on the texts that several of them have."""
    is_done = any(source.verdicts is not None or source.is_output for source in sources)
    compared = [number for number, source in enumerate(sources) if _may_be_export(source, schema)]
    if is_done or len(compared) < 2 or sum(sources[number].size for number in compared) > MOST_BYTES:
        return list(sources)
    sources = [source.rereadable() if _may_be_export(source, schema) else source for source in sources]
    found = joint_verdicts({number: texts for number in compared if (texts := _texts_in(sources[number], schema))})
    return [replace(source, verdicts=[*found.get(number, {}).items()]) for number, source in enumerate(sources)]


def _may_be_export(source: Source, schema: Schema) -> bool:
    if not schema.predicts(ENTITY):
        return content_ending(source.name) in _OF_TOKENS
    return bool(source.standoff) or not is_remote(source.name) or content_ending(source.name) in _OF_SPANS


def _texts_in(source: Source, schema: Schema) -> Texts | None:
    with suppress(ShardtagError):  # whoever reads the file reports that
        reader, blocks = open_source(replace(source, lenient=True), schema)
        return reader.texts(source, blocks, schema)
    return None
