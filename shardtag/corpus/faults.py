"""Going on past bad records. Readers stop at their first fault, so the bad ones are found by halving a block."""

import itertools
import logging
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from shardtag.corpus.formats import MULTI_LINE
from shardtag.corpus.sources import UNDECODABLE, Block
from shardtag.errors import DataError, ShardtagError

log = logging.getLogger(__name__)

Result = TypeVar("Result")
Bad = list[list[str]]  # for each bad record, its faults


def records_in(block: Block, format: str) -> list[range]:
    """The indexes of each record's lines."""
    if format.partition(":")[0] not in MULTI_LINE:
        return [range(index, index + 1) for index in range(len(block))]
    groups = itertools.groupby(range(len(block)), lambda index: bool(block.lines[index].strip()))
    return [range(run[0], run[-1] + 1) for run in (list(group) for filled, group in groups if filled)]


def leniently(apply: Callable[[Block, str], Result], block: Block, format: str) -> tuple[Result, Bad]:
    """The result for a block with blank lines in place of its bad records."""

    def attempt(part: Block) -> Result:
        if (at := part.text.find(UNDECODABLE)) >= 0:
            cause = "this line has bytes that are not text; if all do, name the file's encoding with --encoding"
            raise part.fault(part.text.count("\n", 0, at), cause)
        return apply(part, format)

    def faults(start: int, end: int) -> Iterator[DataError]:
        while start < end:
            try:
                attempt(block.part(start, end))
                return
            except DataError as error:
                yield error
                # The rest of a CoNLL-U sentence makes no sense alone.
                start = end if format == "conllu" else max(error.line - block.first_line, start) + 1

    def search(records: list[range]) -> Iterator[tuple[range, list[str]]]:
        found = faults(records[0].start, records[-1].stop)
        if first := next(found, None):
            if len(records) == 1:
                yield records[0], list(map(str, [first, *found]))
            else:
                yield from search(records[: len(records) // 2])
                yield from search(records[len(records) // 2 :])

    try:
        return attempt(block), []
    except DataError:
        if not (records := records_in(block, format)):
            raise
    bad = dict(search(records))
    return attempt(block.blanked({index for record in bad for index in record})), list(bad.values())


def check_count(bad: Bad, limit: int, before: int = 0) -> None:
    if before + len(bad) > limit:
        raise ShardtagError(f"{bad[limit - before][0]} (bad record {limit + 1:,}, which is over --max-bad {limit})")


def report(bad: Bad, limit: int) -> None:
    list(reported([(None, bad)], limit))


def reported(results: Iterable[tuple[Result, Bad]], limit: int) -> Iterator[Result]:
    """Pass results on, listing and counting the records that they skipped, up to a limit."""
    count = 0
    for result, bad in results:
        for fault in itertools.chain.from_iterable(bad[: limit - count]):
            log.warning("skipped %s", fault)
        check_count(bad, limit, count)
        count += len(bad)
        yield result
    if count:
        log.warning("skipped %s bad record%s", f"{count:,}", "s" * (count > 1))
