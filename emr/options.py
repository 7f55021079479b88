"""mrjob's EMR options, with our defaults under the user's."""

import logging
import os
from typing import Any

from mrjob.emr import EMRJobRunner

from shardtag.errors import ShardtagError
from shardtag.jobs.runners.cluster import StreamingArguments
from shardtag.jobs.runners.job_runner import mrjob_errors
from shardtag.storage.s3 import aws_session

log = logging.getLogger(__name__)

AUTO = "auto"  # a node count that the user left to us
MOST_IDLE_MINUTES = 7 * 24 * 60  # that EMR accepts

_DEFAULTS = {
    "image_version": "7.13.0",  # not as release_label, so that the user may give either
    "applications": ["Hadoop"],
    "region": None,
    "num_core_instances": AUTO,
    "num_task_instances": AUTO,
    # What `aws emr create-default-roles` makes. mrjob would create roles itself, and need the right to.
    "iam_service_role": "EMR_DefaultRole",
    "iam_instance_profile": "EMR_EC2_DefaultRole",
    "check_cluster_every": 5,  # an account may call DescribeStep once in 2 s
    "max_mins_idle": 20,
}
_UNUSED = (
    "emr_action_on_failure",
    "enable_emr_debugging",
    "hadoop_streaming_jar",
    "libjars",
    "pool_clusters",
    "ssh_tunnel",
)


class MrjobRunner(StreamingArguments, EMRJobRunner):  # type: ignore[misc]
    """Making one calls no AWS service."""

    @classmethod
    def _default_opts(cls) -> dict[str, Any]:
        return {**super()._default_opts(), **_DEFAULTS}

    def _fix_opt(self, name: str, value: Any, source: str) -> Any:
        # mrjob would put us-west-2 in the place of the user's own region.
        return value if name == "region" else super()._fix_opt(name, value, source)

    def _combine_opts(self, layers: list[dict[str, Any]]) -> dict[str, Any]:
        opts = super()._combine_opts(layers)
        self.unused = [name for name in _UNUSED if opts.get(name)]
        return {**opts, **{name: [] if name == "libjars" else None for name in _UNUSED}}

    def _set_cloud_tmp_dir(self) -> None:
        # mrjob would make a bucket that nobody asked for.
        raise ShardtagError("-r emr needs a bucket: set cloud_tmp_dir to s3://BUCKET/PATH under `emr` in mrjob.conf")


def read_options(keywords: dict[str, Any]) -> dict[str, Any]:
    """The command line's options over mrjob.conf's over ours, checked before anything costs money."""
    with mrjob_errors():
        runner = MrjobRunner(**keywords)
        opts: dict[str, Any] = runner._opts
        if not isinstance(seconds := opts["check_cluster_every"], int | float) or seconds <= 0:
            raise ValueError(f"check_cluster_every must be a number above 0, not {seconds!r}")
        if not isinstance(minutes := opts["max_mins_idle"], int | float) or not 1 <= minutes <= MOST_IDLE_MINUTES:
            raise ValueError(f"max_mins_idle must be from 1 to {MOST_IDLE_MINUTES}, not {minutes!r}")
    if runner.unused:
        log.warning("shardtag does not use %s", ", ".join(runner.unused))
    return opts


def session_for(opts: dict[str, Any]) -> Any:
    keys = {name: opts[name] for name in ("aws_access_key_id", "aws_secret_access_key", "aws_session_token")}
    # The `aws` command heeds AWS_REGION, and boto3 does not.
    session = aws_session(**keys, region_name=opts["region"] or os.environ.get("AWS_REGION") or None)
    if not session.region_name:
        advice = "run `aws configure` to store it with your credentials, or set AWS_REGION, or region in mrjob.conf"
        raise ShardtagError(f"found no AWS region: {advice}")
    return session
