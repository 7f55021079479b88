"""What our MRJobs share."""

import os
import sys
import threading

from mrjob.job import MRJob

from shardtag.corpus.errors import ShardtagError
from shardtag.jobs.wire import RecordProtocol

ERROR_PREFIX = "shardtag: error: "
LIFELINE = "SHARDTAG_LIFELINE"


class Job(MRJob):  # type: ignore[misc]
    INPUT_PROTOCOL = INTERNAL_PROTOCOL = OUTPUT_PROTOCOL = RecordProtocol

    @classmethod
    def main(cls) -> None:
        """Run as a task, or as a whole job from the command line."""
        if LIFELINE in os.environ:
            threading.Thread(target=_die_with_driver, args=[int(os.environ[LIFELINE])], daemon=True).start()
        try:
            cls.run()
        except ShardtagError as error:
            sys.exit(f"{ERROR_PREFIX}{error}")


def _die_with_driver(lifeline: int) -> None:
    """The driver holds the other end of this pipe and never writes, so the read ends only when it does."""
    os.read(lifeline, 1)
    os._exit(1)
