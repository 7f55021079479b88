"""The request for a new cluster. mrjob words the user's options, and we add what a training needs."""

import re
from collections.abc import Callable
from typing import Any

from shardtag.emr.options import AUTO, MrjobRunner

MOST_NODES = 64  # beyond that, tasks take turns, unless the user gives a count
NODES_PER_CORE_NODE = 8
TAGS = {
    "created-by": "shardtag",  # iam-policy.json lets the driver terminate only such clusters
    "for-use-with-amazon-emr-managed-policies": "true",  # AWS's v2 service role needs it from the start
}


class _Uploads:
    """In the place of mrjob's upload manager."""

    def __init__(self, ship: Callable[[str], str]) -> None:
        self._ship = ship

    def uri(self, path: str) -> str:
        return path if "://" in path else self._ship(path)


class ClusterRequest(MrjobRunner):
    def __init__(self, name: str, tasks: int, scratch: str, ship: Callable[[str], str], **options: Any) -> None:
        super().__init__(**options)
        self._name, self._local_tmp_dir, self._upload_mgr = name, scratch, _Uploads(ship)
        core, task = self._opts["num_core_instances"], self._opts["num_task_instances"]
        self._spot = core == task == AUTO
        if self._spot:
            core, task = _nodes_for(tasks, self._processors("core"), self._processors("task"))
        self._opts["num_core_instances"] = 1 if core == AUTO else core
        self._opts["num_task_instances"] = 0 if task == AUTO else task

    def _processors(self, role: str) -> int:
        """EC2's sizes double from `large`, which has 2. A size we cannot read counts as `xlarge`."""
        size = self._instance_type(role.upper()).rpartition(".")[2]
        multiple = re.search(r"(\d+)xl", size)
        return 4 * int(multiple[1]) if multiple else 2 if size == "large" else 4

    def has_python_311(self) -> bool:
        return bool(self._image_version_gte("7.1.0"))

    def parameters(self, last_actions: list[dict[str, Any]]) -> dict[str, Any]:
        """RunJobFlow's. The user's bootstrap comes first, since it may set up a proxy or a mirror for ours."""
        self._last_actions = last_actions
        self._create_dir_archives()
        self._create_master_bootstrap_script_if_needed()
        return dict(self._cluster_kwargs())

    def _add_extra_cluster_params(self, request: dict[str, Any]) -> Any:
        """mrjob's last touch, so the user's extra_cluster_params win over all this."""
        request["Name"] = self._name
        request["BootstrapActions"] += self._last_actions
        request["Instances"]["KeepJobFlowAliveWhenNoSteps"] = True
        request["AutoTerminationPolicy"] = {"IdleTimeout": round(60 * self._opts["max_mins_idle"])}
        tags = {**self._opts["tags"], **TAGS}
        request["Tags"] = [{"Key": str(key), "Value": "" if tags[key] is None else str(tags[key])} for key in tags]
        for group in request["Instances"].get("InstanceGroups", []):
            if self._spot and group["InstanceRole"] == "TASK":
                group["Market"] = "SPOT"  # with no bid, at no more than the on-demand price
        return super()._add_extra_cluster_params(request)


def _nodes_for(tasks: int, core_processors: int, task_processors: int) -> tuple[int, int]:
    """The fewest core and task nodes that give each task a processor."""
    for nodes in range(1, MOST_NODES + 1):
        core = -(-nodes // NODES_PER_CORE_NODE)
        if core * core_processors + (nodes - core) * task_processors >= tasks:
            break
    return core, nodes - core
