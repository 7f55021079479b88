"""The driver's part of `predict --select`: the workers survey the blocks, and it chooses and answers the records."""

import itertools
import logging
from collections.abc import Generator, Iterable, Iterator, Sequence
from typing import Any

from shardtag.corpus.readers.bad_records import Bad
from shardtag.corpus.readers.base import Reader
from shardtag.corpus.records.batch import unpack_block
from shardtag.corpus.writers.tables import Output, without_rows
from shardtag.tasks.predictor import Predictor
from shardtag.tasks.selection.shortlist import Candidate, Shortlist
from shardtag.tasks.selection.survey import Survey

log = logging.getLogger(__name__)


def selected(
    model: Predictor, surveys: Iterable[tuple[Sequence[Any], Bad]], wanted: int
) -> Iterator[tuple[Output, Bad]]:
    """Yield the output for each chosen record. Skipped records are passed on at once, with no output."""
    shortlist = Shortlist(wanted)
    is_tried = False
    first_survey = None
    for fields, bad in surveys:
        shortlist.add(survey := Survey(*fields))
        first_survey = first_survey or survey
        yield Output(b""), bad
        # If the records cannot be written, the user should not have to wait to learn that.
        for first in itertools.islice(shortlist, 0 if is_tried else 1):
            model.output(first.record, first.reader)
            is_tried = True
    count = yield from _answered(model, shortlist.ranked(), wanted)
    if count < wanted:
        log.warning("selected only %s: the input has no more records with words, copies aside", f"{count:,}")
    if first_survey and not count:
        yield _columns_alone(model, first_survey), []


def _answered(model: Predictor, ranked: Iterable[Candidate], wanted: int) -> Generator[tuple[Output, Bad], None, int]:
    """Return how many were answered. A record that the writer skips gives its place to the next."""
    count, last_header = 0, ""
    for each in ranked:
        output, bad = model.output(each.record, each.reader)
        if bad:
            yield Output(b""), bad
            continue
        if (header := each.reader.header_block(each.record.source)) and header.text != last_header:
            last_header = header.text
            yield model.output(header, each.reader)
        yield output, []
        if (count := count + 1) == wanted:
            break
    return count


def _columns_alone(model: Predictor, survey: Survey) -> Output:
    """Return the output of no records. A table still has the columns that a surveyed block would give it."""
    block, reader = unpack_block(survey.block), Reader.from_record(survey.reader)
    if header := reader.header_block(block.source):
        return model.output(header, reader)[0]
    ending = model.task.settings.table
    return without_rows(model.output(block, reader)[0], ending) if ending else Output(b"")
