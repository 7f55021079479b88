"""The driver's part of `predict --select`: the workers survey the blocks, and it chooses and answers the records."""

import itertools
import logging
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from shardtag.corpus.readers.bad_records import Bad
from shardtag.corpus.writers.tables import Output
from shardtag.tasks.predictor import Predictor
from shardtag.tasks.selection.records import header_of
from shardtag.tasks.selection.shortlist import Candidate, Shortlist
from shardtag.tasks.selection.survey import Survey

log = logging.getLogger(__name__)


def selected(
    model: Predictor, surveys: Iterable[tuple[Sequence[Any], Bad]], wanted: int
) -> Iterator[tuple[Output, Bad]]:
    """Yield the output for each chosen record. Skipped records are passed on at once, with no output."""
    shortlist = Shortlist(wanted)
    is_tried = False
    for fields, bad in surveys:
        shortlist.add(Survey(*fields))
        yield Output(b""), bad
        # If the records cannot be written, the user should not have to wait to learn that.
        for first in itertools.islice(shortlist, 0 if is_tried else 1):
            model.output(first.record, first.reader)
            is_tried = True
    yield from _answered(model, shortlist.ranked(), wanted)


def _answered(model: Predictor, ranked: Iterable[Candidate], wanted: int) -> Iterator[tuple[Output, Bad]]:
    """A record that the writer skips gives its place to the next."""
    count, last_header = 0, ""
    for each in ranked:
        output, bad = model.output(each.record, each.reader)
        if bad:
            yield Output(b""), bad
            continue
        if (header := header_of(each.record, each.reader)) and header.text != last_header:
            last_header = header.text
            yield model.output(header, each.reader)
        yield output, []
        if (count := count + 1) == wanted:
            return
    log.warning("selected only %s: the input has no more records with words, copies aside", f"{count:,}")
