"""Annotation tools' exports as JSON, JSON Lines, CSV or Parquet. See corpus/exports/ for what they are made into."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from shardtag.corpus.batch import KNOWN, Batch
from shardtag.corpus.detect.sample import Sample
from shardtag.corpus.exports.export import Export
from shardtag.corpus.exports.joint import Texts
from shardtag.corpus.exports.offsets import USUAL
from shardtag.corpus.exports.tally import tally_of
from shardtag.corpus.io.sources import Block, Source
from shardtag.corpus.labels.partial import Knowledge
from shardtag.corpus.readers.base import Reader
from shardtag.corpus.readers.spans import SpansReader, Tokens, tokens_in
from shardtag.corpus.records.batch import read_records
from shardtag.corpus.records.fields import Record
from shardtag.corpus.schema import Schema
from shardtag.text.cells import Cells


@dataclass(frozen=True)
class ExportReader(SpansReader):
    """It reads the records that an Export has made, with one set of spans for each text."""

    offsets: str = USUAL.name  # what the file's own count
    counts: dict[str, int] = field(default_factory=dict)

    @property
    def reading(self) -> str:
        return super().reading + ("" if self.offsets == USUAL.name else f" ({self.offsets})")

    @property
    def tally(self) -> dict[str, int]:
        return self.counts

    def open(self, sample: Sample, schema: Schema) -> tuple[Reader, Iterator[Block]]:
        export = Export(sample, schema.silver)
        return replace(self, offsets=export.convention.name, counts=tally_of(export.verdicts.values())), export

    def texts(self, source: Source, blocks: Iterator[Block], schema: Schema) -> Texts | None:
        return Texts(source.name, blocks.keys, blocks.entries) if isinstance(blocks, Export) else None

    def read(self, block: Block, schema: Schema) -> Iterator[Batch]:
        # All of a file's blocks have a KNOWN layer or none has, so that nothing depends on where they end.
        if not self.counts.keys() & {"binary", "disputed"}:
            yield from super().read(block, schema)
            return

        def read_record(record: Record) -> tuple[Tokens, list[str]]:
            tokens = tokens_in(record, schema.scoring)
            if record.get("is_binary"):
                return tokens, tokens.mark_unknown([(0, len(record["text"]))], Knowledge.NOTHING)
            return tokens, tokens.mark_unknown(record.get("disputed", ()), Knowledge.DISPUTED)

        records = read_records(block, read_record)
        batch = self.batch_of(block, [tokens for tokens, _ in records])
        yield batch.with_layers(**{KNOWN: Cells.of_columns([known for _, known in records])})
