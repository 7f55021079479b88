"""Applying a model on this machine: block by block, in input order, in constant memory."""

import itertools
import queue
import threading
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from shardtag.corpus.errors import ShardtagError
from shardtag.corpus.scores import Counts, Scores
from shardtag.corpus.sources import Block, Source
from shardtag.tasks.model import Model
from shardtag.tasks.task import Task

Result = TypeVar("Result")


def input_blocks(task: Task, sources: Iterable[Source], gold: bool) -> Iterator[tuple[Block, str]]:
    for source in sources:
        format, blocks = task.open(source, gold)
        yield from ((block, format) for block in blocks)


def predict(model: Model, sources: Iterable[Source], output: str | None, cores: int) -> Iterator[bytes]:
    def render(block: Block, format: str) -> bytes:
        return model.predictor.render(block, format, output).encode()

    return _map_in_order(render, input_blocks(model.task, sources, gold=False), cores)


def evaluate(model: Model, sources: Sequence[Source], cores: int) -> Scores:
    def count(block: Block, format: str) -> Counts:
        return model.count(model.task.read(block, format))

    return total_scores(model, _map_in_order(count, input_blocks(model.task, sources, gold=True), cores), sources)


def total_scores(model: Model, counts: Iterable[Counts], sources: Sequence[Source]) -> Scores:
    total = sum(counts, Counter[str]())
    if not total:
        raise ShardtagError(f"{', '.join(source.name for source in sources)}: empty: there are no sentences")
    return model.task.scores(total)


def _map_in_order(
    function: Callable[[Block, str], Result], blocks: Iterator[tuple[Block, str]], cores: int
) -> Iterator[Result]:
    """Reading has a thread of its own, so that a result never waits for more input."""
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
