"""Working through files on this machine: block by block, in input order, in constant memory."""

import logging
from collections.abc import Iterable, Iterator

from shardtag.corpus.exports.tally import skipped_line, tally_line
from shardtag.corpus.io.sources import READ_SIZE, Block, Source
from shardtag.corpus.readers.base import Reader
from shardtag.tasks.predictor import Predictor

log = logging.getLogger(__name__)


def read_blocks(model: Predictor, sources: Iterable[Source], gold: bool) -> Iterator[tuple[Block, Reader]]:
    tallies, skipped = [], []
    for source in sources:
        format, blocks = model.open(source, gold)
        tallies += [format.tally] * bool(format.tally)
        skipped += [source.name] * bool(format.why_skipped)
        if nbest := model.task.settings.nbest:
            size = READ_SIZE // nbest
            blocks = (part for block in blocks for part in _smaller(block, format, size))
        yield from ((block, format) for block in blocks)
    for line in filter(None, (tally_line(tallies), skipped_line(skipped))):
        log.info("%s", line)


def _smaller(block: Block, format: Reader, characters: int) -> Iterator[Block]:
    """Split a block into parts of about so many characters, since a whole one's results would not fit in memory."""
    start = size = 0
    for record in format.records(block):
        if size >= characters:
            yield block.part(start, record.start)
            start, size = record.start, 0
        size += sum(block.line_sizes[record.start : record.stop])
    yield block.part(start, len(block))
