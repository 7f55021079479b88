"""A trained model: options, an inventory and named tables. Its file holds nothing else."""

import json
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np
import xxhash

from shardtag.corpus.cells import Cells
from shardtag.corpus.faults import Bad
from shardtag.corpus.scores import Counts
from shardtag.corpus.sources import Block
from shardtag.features.compact import compact, expand
from shardtag.features.table import Table
from shardtag.storage.local import read_file
from shardtag.tasks.container import VERSION, Bytes, damage_check, pack, unpack
from shardtag.tasks.options import Options
from shardtag.tasks.predictor import Predictor
from shardtag.tasks.registry import make_task
from shardtag.tasks.settings import Settings
from shardtag.tasks.task import Inventory, Task

_DESCRIBED = ("labels", "column", "scheme", "columns", "calibration")  # the rest of an inventory is private


@dataclass(frozen=True, eq=False)
class StoredModel:
    options: Options
    inventory: Inventory
    tables: dict[str, Table]
    training: dict[str, int]  # the numbers of examples, tokens, shards and epochs
    settings: Settings | None = None

    @cached_property
    def task(self) -> Task:
        return make_task(self.options, self.inventory, self.settings)

    @cached_property
    def predictor(self) -> Predictor:
        return self.task.predictor(self.tables)

    def count(self, gold: Cells) -> Counts:
        return self.task.compare(gold, self.predictor.annotate(gold), self.tables)

    def apply(self, block: Block, format: str, gold: bool) -> tuple[bytes | Counts, Bad]:
        """The output for a block of input, or the counts for one with answers."""

        def apply(block: Block, format: str) -> bytes | Counts:
            return self.count(self.task.read(block, format)) if gold else self.predictor.render(block, format).encode()

        return self.task.skipping_bad(apply, block, format)

    def tables_for(self, task: Task) -> dict[str, Table]:
        """The tables, with their labels numbered as a task with a widened inventory has them."""
        old, new = ({stage.name: stage.labels for stage in each.stages()} for each in (self.task, task))
        return {name: table.relabelled(old[name], new[name]) for name, table in self.tables.items()}

    def describe(self) -> dict[str, Any]:
        options = asdict(self.options)
        return {
            "task": options.pop("task"),
            "format_version": VERSION,
            "options": options,
            **self.training,
            **{name: value for name, value in self.inventory.items() if name in _DESCRIBED},
            "parts": {name: {"features": len(t.keys), "weights": len(t)} for name, t in self.tables.items()},
        }

    def fingerprint(self) -> str:
        """Of the weights alone, so that it outlasts changes to the format."""
        digest = xxhash.xxh3_64()
        for _, table in sorted(self.tables.items()):
            for array in (table.keys, table.sizes, table.labels, *table.arrays.values()):
                digest.update(np.asarray(array).astype("<i8").data)
        return digest.hexdigest()

    def pack(self) -> list[Bytes]:
        content = {
            "options": asdict(self.options),
            "inventory": self.inventory,
            "tables": {name: compact(table) for name, table in self.tables.items()},
            "training": self.training,
        }
        # Not compressed: a compressor's output changes with its version, and a model's bytes must not.
        return pack("model", content)

    @staticmethod
    def unpack(data: Bytes, name: str, settings: Settings | None = None) -> "StoredModel":
        content = unpack("model", data, name)
        with damage_check(name):
            tables = {name: expand(form) for name, form in content["tables"].items()}
            model = StoredModel(
                Options(**content["options"]), content["inventory"], tables, content["training"], settings
            )
            # Both now, so that a bad file fails here.
            json.dumps(model.describe())
            model.predictor  # noqa: B018
        return model

    @staticmethod
    def load(path: str, settings: Settings | None = None) -> "StoredModel":
        return StoredModel.unpack(read_file(path), path, settings)
