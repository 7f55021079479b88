"""The Pool: threads whose searches end with it."""

import queue
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from shardtag.decoding.interrupts import stop_events, stop_on

Item = TypeVar("Item")
Result = TypeVar("Result")


class Pool(ThreadPoolExecutor):
    """A thread pool that stops running work when closed, so Ctrl-C never waits. Take all results before closing it."""

    def __init__(self, threads: int) -> None:
        self.threads = threads
        self.stopped = threading.Event()
        # A pool that another pool's thread has made stops with that one too.
        super().__init__(threads, initializer=stop_on, initargs=(self.stopped, *stop_events()))

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = True) -> None:
        self.stopped.set()
        super().shutdown(wait, cancel_futures=True)


def cores_of(shard: int, shards: int, cores: int) -> int:
    """Share out the cores among the shards that start together. Only the last round may leave some to spare."""
    last_round = (shards - 1) % cores + 1
    place = shard - (shards - last_round)
    return (cores + place) // last_round if place >= 0 else 1


def map_stream(function: Callable[[Item], Result], items: Iterable[Item], cores: int) -> Iterator[Result]:
    """Map in order, in constant memory. Reading has its own thread, so that a result never waits for more input."""
    if cores == 1:
        yield from map(function, items)
        return
    pending: queue.Queue[Future[Result] | BaseException | None] = queue.Queue(2 * cores)

    def read() -> None:
        try:
            for item in items:
                pending.put(pool.submit(function, item))
            pending.put(None)
        except BaseException as error:
            pending.put(error)

    with Pool(cores) as pool:
        threading.Thread(target=read, daemon=True).start()
        while (next_up := pending.get()) is not None:
            if isinstance(next_up, BaseException):
                raise next_up
            yield next_up.result()
