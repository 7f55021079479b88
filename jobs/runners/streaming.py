"""Working through files on this machine: block by block, in input order, in constant memory."""

import itertools
import queue
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from typing import TypeVar

from shardtag.corpus.formats.base import Format
from shardtag.corpus.sources import READ_SIZE, Block, Source
from shardtag.jobs.core.pool import Pool
from shardtag.tasks.model import StoredModel

Result = TypeVar("Result")


def read_blocks(model: StoredModel, sources: Iterable[Source], gold: bool) -> Iterator[tuple[Block, Format]]:
    for source in sources:
        format, blocks = model.open(source, gold)
        if nbest := model.task.settings.nbest:
            size = READ_SIZE // nbest
            blocks = (part for block in blocks for part in _smaller(block, format, size))
        yield from ((block, format) for block in blocks)


def _smaller(block: Block, format: Format, characters: int) -> Iterator[Block]:
    """The block in parts of about so many characters, since the results for a whole one would not fit in memory."""
    start = size = 0
    for record in format.records(block):
        if size >= characters:
            yield block.part(start, record.start)
            start, size = record.start, 0
        size += sum(len(block.lines[index]) + 1 for index in record)
    yield block.part(start, len(block))


def map_blocks(
    function: Callable[[Block, Format], Result], model: StoredModel, sources: Iterable[Source], gold: bool, cores: int
) -> Iterator[Result]:
    """On several cores, reading has a thread of its own, so that a result never waits for more input."""
    blocks = read_blocks(model, sources, gold)
    if cores == 1:
        yield from itertools.starmap(function, blocks)
        return
    pending: queue.Queue[Future[Result] | BaseException | None] = queue.Queue(2 * cores)

    def read() -> None:
        try:
            for block in blocks:
                pending.put(pool.submit(function, *block))
            pending.put(None)
        except BaseException as error:
            pending.put(error)

    with Pool(cores) as pool:
        threading.Thread(target=read, daemon=True).start()
        while (item := pending.get()) is not None:
            if isinstance(item, BaseException):
                raise item
            yield item.result()
