"""Opening a file: finding its format and its layout, and reading it accordingly."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from shardtag.corpus.batch import TAG, WORD, Batch
from shardtag.corpus.detect.sample import Sample, Wait
from shardtag.corpus.exports.tables import span_table
from shardtag.corpus.io.sources import Block, Source, with_line_feeds
from shardtag.corpus.labels.variants import relabelled
from shardtag.corpus.readers.base import Reader, RecordReader
from shardtag.corpus.readers.csv import CsvReader
from shardtag.corpus.readers.entity_tags import with_entities
from shardtag.corpus.readers.jsonl import JsonArrayReader
from shardtag.corpus.readers.prose import ProseReader
from shardtag.corpus.readers.registry import check_as_named, choose_reader, named_reader
from shardtag.corpus.readers.sentence_breaks import is_double_spaced, single_spaced, with_breaks_checked
from shardtag.corpus.records.sources import blocks_of
from shardtag.corpus.schema import ENTITY, Schema
from shardtag.corpus.shapes import is_number
from shardtag.errors import ShardtagError, option
from shardtag.storage.streams import content_ending
from shardtag.text.numbering import numbered


def open_source(source: Source, schema: Schema) -> tuple[Reader, Iterator[Block]]:
    """Return a file's reader, and its blocks, each of which can be read on its own."""
    _check_export_options(source, schema)
    named = named_reader(source, schema) if source.format else None
    # A writer that waits for our answer to each line will never send the lines of a sample.
    patience = Wait.SAMPLE
    if source.live and not schema.gold:
        line_by_line = not named.multiline if named else schema.predicts(WORD) and not schema.reads_paragraphs
        patience = Wait.LINE if line_by_line and not source.text_field else Wait.RECORD
    # Running text must come back exactly, even its line endings.
    verbatim = schema.reads_paragraphs and not source.text_field
    splits_arrays = source.format in (None, JsonArrayReader.name)
    # So must the texts of a table of spans, since the offsets count those.
    may_have_spans = schema.gold and schema.predicts(ENTITY) and content_ending(source.name) in CsvReader.endings
    as_read = replace(source, verbatim=verbatim or may_have_spans, splits_arrays=splits_arrays)
    sample = Sample(source, blocks_of(as_read), patience)
    if may_have_spans and not span_table(sample):
        sample = Sample(source, (replace(block, text=with_line_feeds(block.text)) for block in sample.blocks()))
    if named and schema.gold:
        check_as_named(sample, named, schema)
    chosen = named or choose_reader(sample, schema)
    if sample.arrow and not isinstance(chosen, RecordReader):
        raise sample.fault(f"this is a Parquet file, not {chosen.description}")
    if chosen.multiline and not source.text_field and is_double_spaced(sample):
        sample = Sample(source, single_spaced(sample.blocks()), patience)
        chosen = named or choose_reader(sample, schema)
    reader, blocks = chosen.open(sample, schema)
    # Where lines depend on each other, as CoNLL-U's do by their word IDs, the reader finds a misplaced blank line.
    if reader.multiline and not named and reader.independent_lines:
        blocks = with_breaks_checked(blocks, reader, source, schema)
    if verbatim and not isinstance(reader, ProseReader):
        blocks = (replace(block, text="".join(f"{line}\n" for line in block.lines)) for block in blocks)
    if names := source.layout.names or reader.layout.names or schema.layout.names:
        reader = replace(reader, layout=replace(reader.layout, names=names))
    if source.entity_tags:
        reader = replace(reader, entity_tags=source.entity_tags)
    return reader, blocks


def _check_export_options(source: Source, schema: Schema) -> None:
    said = [name for name in ("text_field", "span_field", "offsets") if getattr(source, name)]
    if said and schema.gold and not schema.predicts(ENTITY):
        raise ShardtagError(f"{option(said[0])} is for texts with spans, which ner learns, and {schema.task} does not")
    if source.entity_tags and not schema.predicts(ENTITY):
        raise ShardtagError(f"{option('entity_tags')} is for the task ner, not {schema.task}")


def read_gold(block: Block, reader: Reader, schema: Schema) -> Batch:
    """Read the sentences of a block of gold data. Numbered labels get their names, and mapped tags become entities."""
    (batch,) = reader.read(block, schema)
    if reader.layout.names and TAG in batch.layers:
        batch = _with_names(batch, reader.layout.names)
    if reader.entity_tags:
        batch = with_entities(batch, reader.entity_tags, reader.compounds(block))
    return schema.check(batch)


def _with_names(batch: Batch, names: Sequence[str]) -> Batch:
    tags = batch.layers[TAG]
    labels, _ = numbered(tags, 0)
    by_number = {str(number): name for number, name in enumerate(names)}
    if strays := [label for label in labels if is_number(label) and label not in by_number and label not in names]:
        sentence, row = next((number, row) for number, row in enumerate(tags.column(0)) if strays[0] in row)
        cause = f"the label {strays[0]} has no name: the {len(names)} names stand for 0 to {len(names) - 1}"
        raise batch.fault(cause, sentence, row.index(strays[0]))
    return batch.with_layers(tag=relabelled(tags, lambda label: by_number.get(label, label)))
