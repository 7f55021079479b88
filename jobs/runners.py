"""The runners by name. Each is imported only when it is used."""

from contextlib import closing

from shardtag.corpus.errors import ShardtagError
from shardtag.jobs.runner import Resources, Runner

RUNNERS = ("threads", "inline", "local")


def start_runner(resources: Resources, scratch: str) -> closing[Runner]:
    if resources.runner not in RUNNERS:
        raise ShardtagError(f"the runner must be one of {', '.join(RUNNERS)}, not {resources.runner!r}")
    if resources.runner == "threads":
        from shardtag.jobs.threads import ThreadRunner

        if resources.mrjob_args:
            raise ShardtagError("options after -- are mrjob's, which -r threads does not use; try -r local")
        return closing(ThreadRunner(resources, scratch))
    from shardtag.jobs.job_runner import JobRunner

    return closing(JobRunner(resources, scratch))
