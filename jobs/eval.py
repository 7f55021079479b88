"""Scoring as an MRJob: prediction on gold files, with counts as the result."""

import pkgutil

from shardtag.jobs.predict import PredictJob


class EvalJob(PredictJob):
    gold = True


if __name__ == "__main__":
    pkgutil.resolve_name("shardtag.cli.jobs:EvalCommand").main()
