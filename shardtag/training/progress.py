"""Telling the user about each epoch: a line in the log, a bar on a terminal, and the --history file."""

import json
import logging
import os
import sys
from contextlib import ExitStack

from shardtag.errors import ShardtagError
from shardtag.storage.local import check_writable, is_special, read_file, write_file
from shardtag.training.checkpoint import Epoch

log = logging.getLogger(__name__)

_START = b'{"stage":'


def check_history_path(path: str) -> None:
    """A history may take the place of another, but of no other file."""
    check_writable(path)
    if os.path.exists(path) and not is_special(path) and not _START.startswith(read_file(path, len(_START))):
        raise ShardtagError(f"cannot write {path}: it exists and is no history; delete it, or name another")


class Progress(ExitStack):
    def __init__(self, earlier: list[Epoch], total: int | None, headline: str, history: str | None) -> None:
        super().__init__()
        self._headline, self._history, self._bar = headline, None, None
        if history:
            # The checkpoint is the truth: a killed run's file may be a line short.
            write_file(history, [(json.dumps(epoch) + "\n").encode() for epoch in earlier])
            self._history = self.enter_context(open(history, "a"))  # noqa: SIM115
        if sys.stderr is not None and sys.stderr.isatty() and log.isEnabledFor(logging.INFO):
            from tqdm import tqdm
            from tqdm.contrib.logging import logging_redirect_tqdm

            self.enter_context(logging_redirect_tqdm([logging.getLogger("shardtag")]))
            self._bar = self.enter_context(tqdm(total=total, initial=len(earlier), unit=" epochs", leave=False))

    def __call__(self, epoch: Epoch) -> None:
        if self._history is not None:
            print(json.dumps(epoch), file=self._history, flush=True)
        dev = f", dev {self._headline} {epoch['dev'][self._headline]:.2f}" if epoch["dev"] else ""
        summary = f"{epoch['errors']:,} errors, loss {epoch['loss']:,.0f}{dev}, {epoch['seconds']:.1f} s"
        log.info("%s: epoch %d: %s", epoch["stage"], epoch["epoch"], summary)
        if self._bar is not None:
            self._bar.update()
