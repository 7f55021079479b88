"""Writing the terms of a search index, which overlap, so that few formats can hold them."""

from shardtag.corpus.batch import Batch, constant_layer
from shardtag.corpus.writers.base import Writer
from shardtag.corpus.writers.jsonl import JsonlWriter, ListsWriter
from shardtag.corpus.writers.text import TextWriter
from shardtag.errors import ShardtagError, option


class TermsWriter(TextWriter):
    """It leaves the tags out, since an index would take "word/tag" for another term than "word"."""

    def write(self, batch: Batch) -> str:
        return super().write(batch.with_layers(tag=constant_layer(batch.words, "")))


def for_terms(writer: Writer) -> Writer:
    """Return the writer of terms in this one's format."""
    if isinstance(writer, TextWriter):
        return TermsWriter(writer.schema, writer.reader)
    if not isinstance(writer, JsonlWriter) or isinstance(writer, ListsWriter):
        cause = f"the terms of {option('search', True)} overlap, which {writer.name} cannot hold"
        raise ShardtagError(f"{cause}: use {option('output', 'jsonl')}")
    return writer
