"""What our MRJobs share: the wire format, signs of life, and running alone from the command line."""

import logging
import os
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from mrjob.job import MRJob
from mrjob.options import _RUNNER_OPTS, _parse_raw_args
from mrjob.step import MRStep

from shardtag.corpus.sources import Source, find_sources
from shardtag.errors import ShardtagError
from shardtag.jobs.launcher import ERROR_KEY
from shardtag.jobs.signals import Interrupted, raise_on_signals
from shardtag.jobs.wire import Record, RecordProtocol

if TYPE_CHECKING:
    from shardtag.jobs.runners.job_runner import JobRunner

ERROR_PREFIX = "shardtag: error: "
LIFELINE = "SHARDTAG_LIFELINE"
HEARTBEAT_SECONDS = 30.0


class Job(MRJob):  # type: ignore[misc]
    """One step. `map_all` takes all of a mapper's records, and `reduce` those of one key."""

    INPUT_PROTOCOL = INTERNAL_PROTOCOL = OUTPUT_PROTOCOL = RecordProtocol

    def map_all(self, records: Iterator[Record]) -> Iterator[Record]:
        raise NotImplementedError

    def reduce(self, key: str, values: Iterator[Any]) -> Iterator[Record]:
        raise NotImplementedError

    def run_alone(self, runner: "JobRunner", sources: list[Source]) -> None:
        """Do the whole job for `python -m shardtag.jobs.NAME`."""
        raise NotImplementedError

    def configure_args(self) -> None:
        super().configure_args()
        self.arg_parser.allow_abbrev = False
        self.arg_parser.add_argument("--format", help="of the input (default: recognised)")
        self.arg_parser.add_argument("--encoding", help="of the input (default: utf-8)")
        self.arg_parser.add_argument("--bundle", help="the archive that cluster nodes run shardtag from")

    def steps(self) -> list[MRStep]:
        return [MRStep(mapper=self.mapper, reducer=self.reducer)]

    def map_pairs(self, pairs: Iterator[Record], step_num: int = 0) -> Iterator[Record]:
        errors: list[Record] = []  # of the job that wrote our input, whose output the driver never read

        def records() -> Iterator[Record]:
            for pair in pairs:
                if pair[0] == ERROR_KEY:
                    errors.append(pair)
                else:
                    yield pair

        with self._heartbeat():
            yield from self.map_all(records())
        yield from errors

    def reduce_pairs(self, pairs: Iterator[Record], step_num: int = 0) -> Iterator[Record]:
        with self._heartbeat():
            yield from super().reduce_pairs(pairs, step_num)

    def reducer(self, key: str, values: Iterator[Any]) -> Iterator[Record]:
        return ((key, value) for value in values) if key == ERROR_KEY else self.reduce(key, values)

    @contextmanager
    def _heartbeat(self) -> Iterator[None]:
        """Hadoop kills a task that has been silent for ten minutes."""
        done = threading.Event()

        def beat() -> None:
            while not done.wait(HEARTBEAT_SECONDS):
                self.set_status("working")

        threading.Thread(target=beat, daemon=True).start()
        try:
            yield
        finally:
            done.set()

    def required(self, name: str) -> Any:
        if (value := getattr(self.options, name.replace("-", "_"))) is None:
            raise ShardtagError(f"--{name} is required")
        return value

    def run_job(self) -> None:
        from shardtag.jobs.runners.base import Resources
        from shardtag.jobs.runners.job_runner import JobRunner
        from shardtag.jobs.runners.registry import make_runner

        mrjob_args = [
            word
            for name, flag, values in _parse_raw_args(self.arg_parser, self._cl_args)
            if name in _RUNNER_OPTS or name == "conf_paths"
            for word in ([f"{flag}={values[0]}"] if len(values) == 1 and flag.startswith("--") else [flag, *values])
        ]
        resources = Resources(self.options.runner or "inline", mrjob_args=mrjob_args, bundle=self.options.bundle)
        raise_on_signals()
        if not self.options.quiet:
            logging.getLogger("shardtag").addHandler(logging.StreamHandler())
            logging.getLogger("shardtag").setLevel(logging.INFO)
        runner = make_runner(resources)
        assert isinstance(runner, JobRunner)
        with tempfile.TemporaryDirectory() as scratch, runner.begun("alone", scratch):
            inputs = self.options.args or ["-"]
            self.run_alone(runner, find_sources(runner.files, inputs, self.options.encoding, self.options.format))

    @classmethod
    def main(cls) -> None:
        """Run as a task, or as a whole job from the command line."""
        if LIFELINE in os.environ:
            threading.Thread(target=_die_with_driver, args=[int(os.environ[LIFELINE])], daemon=True).start()
        try:
            cls.run()
        except ShardtagError as error:
            sys.exit(f"{ERROR_PREFIX}{error}")
        except Interrupted as interruption:
            sys.exit(128 + interruption.number)


def _die_with_driver(lifeline: int) -> None:
    """The driver holds the other end of this pipe and never writes, so the read ends only when it does."""
    os.read(lifeline, 1)
    os._exit(1)
