"""The Pool: threads whose searches end with it."""

import threading
from concurrent.futures import ThreadPoolExecutor

from shardtag.decoding.interrupts import stop_on


class Pool(ThreadPoolExecutor):
    """Take all results before closing it. What is still running then is stopped, so Ctrl-C never waits for it."""

    def __init__(self, threads: int) -> None:
        self.stopped = threading.Event()
        super().__init__(threads, initializer=stop_on, initargs=(self.stopped,))

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = True) -> None:
        self.stopped.set()
        super().shutdown(wait, cancel_futures=True)
