"""Collects a model from the stored tables of a training."""

from collections.abc import Mapping
from dataclasses import replace

from shardtag.features.arrays import Map
from shardtag.jobs.core.block_files import BlockFiles
from shardtag.jobs.core.stored_table import StoredTable
from shardtag.tasks.model import StoredModel
from shardtag.tasks.task import Task


def collect_model(
    task: Task, stored: Mapping[str, StoredTable], files: BlockFiles, map: Map, training: dict[str, int]
) -> StoredModel:
    """The weights are pruned a block at a time, so no more of them are ever in memory than the model keeps."""
    kept = {stage.name: stored[stage.name] for stage in task.plan() if stage.kept}
    files.fetch(name for table in kept.values() for name in table.file_names)
    tables = {name: table.load(files, map) for name, table in kept.items()}
    return StoredModel(task.options, replace(task.labels, unannotated=None), task.resources, tables, training)
