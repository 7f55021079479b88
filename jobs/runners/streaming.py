"""Working through files on this machine: block by block, in input order, in constant memory."""

import itertools
import queue
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from shardtag.corpus.formats.base import Format
from shardtag.corpus.sources import Block, Source
from shardtag.tasks.task import Task

Result = TypeVar("Result")


def read_blocks(task: Task, sources: Iterable[Source], gold: bool) -> Iterator[tuple[Block, Format]]:
    for source in sources:
        format, blocks = task.open(source, gold)
        yield from ((block, format) for block in blocks)


def map_blocks(
    function: Callable[[Block, Format], Result], task: Task, sources: Iterable[Source], gold: bool, cores: int
) -> Iterator[Result]:
    """On several cores, reading has a thread of its own, so that a result never waits for more input."""
    blocks = read_blocks(task, sources, gold)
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

    with ThreadPoolExecutor(cores) as pool:
        threading.Thread(target=read, daemon=True).start()
        while (item := pending.get()) is not None:
            if isinstance(item, BaseException):
                raise item
            yield item.result()
