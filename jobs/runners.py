"""The runners by name. Each is imported only when it is used, so `threads` needs neither mrjob nor boto3."""

import importlib

from shardtag.corpus.errors import ShardtagError
from shardtag.jobs.runner import Resources, Runner

RUNNERS = {
    "threads": "shardtag.jobs.threads:ThreadRunner",
    "inline": "shardtag.jobs.simulated:SimulatedRunner",
    "local": "shardtag.jobs.simulated:SimulatedRunner",
    "hadoop": "shardtag.jobs.hadoop:HadoopRunner",
    "emr": "shardtag.emr.runner:EmrRunner",
}


def make_runner(resources: Resources) -> Runner:
    if resources.runner not in RUNNERS:
        raise ShardtagError(f"the runner must be one of {', '.join(RUNNERS)}, not {resources.runner!r}")
    if resources.cluster_id and resources.runner != "emr":
        raise ShardtagError("--cluster-id is for -r emr")
    module, _, name = RUNNERS[resources.runner].partition(":")
    runner: Runner = getattr(importlib.import_module(module), name)(resources)
    return runner
