"""The runners by name. Each is imported only when it is used, so `threads` needs neither mrjob nor boto3."""

import importlib
import os

from shardtag.errors import ShardtagError
from shardtag.jobs.runners.base import Resources, Runner

RUNNERS = {
    "threads": "shardtag.jobs.runners.threads:ThreadRunner",
    "inline": "shardtag.jobs.runners.simulated:SimulatedRunner",
    "local": "shardtag.jobs.runners.simulated:SimulatedRunner",
    "hadoop": "shardtag.jobs.runners.hadoop:HadoopRunner",
    "emr": "shardtag.emr.runner:EmrRunner",
}


def make_runner(resources: Resources) -> Runner:
    if resources.runner not in RUNNERS:
        raise ShardtagError(f"the runner must be one of {', '.join(RUNNERS)}, not {resources.runner!r}")
    if resources.cluster_id and resources.runner != "emr":
        raise ShardtagError("--cluster-id is for -r emr")
    if (resources.queue or resources.bundle) and resources.runner not in ("hadoop", "emr"):
        raise ShardtagError(f"--{'queue' if resources.queue else 'bundle'} is for -r hadoop and -r emr")
    for path in resources.conf_paths:
        if not os.path.exists(os.path.expanduser(path)):
            raise ShardtagError(f"cannot read {path}: -c names an mrjob.conf, and PA's largest step is -C")
    module, _, name = RUNNERS[resources.runner].partition(":")
    runner: Runner = getattr(importlib.import_module(module), name)(resources)
    return runner
