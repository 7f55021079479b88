"""Writes an epoch's checkpoint while the next epoch runs."""

from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import replace

from shardtag.jobs.core.pool import Pool
from shardtag.training.checkpoint import Checkpoint
from shardtag.training.history import Epoch, timed
from shardtag.training.work_dir import WorkDir


class Saver:
    """Holds the latest state, which a background `thread` may still be writing."""

    def __init__(self, first: Checkpoint, work: WorkDir, thread: Pool) -> None:
        self._work = work
        self._thread = thread
        self.hold(first)

    def hold(self, state: Checkpoint) -> None:
        """Take a state that needs no checkpoint of its own."""
        self._saving: Future[Checkpoint] = self._thread.submit(lambda: state)

    def save(self, state: Checkpoint, then: Callable[[Epoch], None] | None = None) -> None:
        """Start to write a state. `then` gets its last epoch, once that is safe."""
        self._saving = self._thread.submit(self._save, state, then)

    def saved(self) -> Checkpoint:
        """Return the latest state, once it is written."""
        return self._saving.result()

    def _save(self, state: Checkpoint, then: Callable[[Epoch], None] | None) -> Checkpoint:
        phases = dict(state.history[-1].phases)
        with timed(phases, "checkpoint"):
            self._work.write_checkpoint(state.pack(), state.file_names)
        epoch = replace(state.history[-1], phases=phases)
        if then:
            then(epoch)
        return state.with_last(epoch)
