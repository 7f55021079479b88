"""Scoring as an MRJob: prediction, with counts as the result.

python -m shardtag.jobs.eval -r RUNNER --model MODEL GOLD... [--output-dir DIR]
"""

import json
from collections.abc import Iterator
from typing import TYPE_CHECKING

from shardtag.corpus.sources import Source
from shardtag.jobs.predict import PredictJob
from shardtag.tasks.model import StoredModel

if TYPE_CHECKING:
    from shardtag.jobs.runners.job_runner import JobRunner


class EvalJob(PredictJob):
    gold = True

    def results(self, runner: "JobRunner", model: StoredModel, sources: list[Source]) -> Iterator[bytes]:
        yield json.dumps(runner.evaluate(model, sources), ensure_ascii=False).encode() + b"\n"


if __name__ == "__main__":
    EvalJob.main()
