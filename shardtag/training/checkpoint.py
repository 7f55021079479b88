"""The state of a training between two epochs."""

from dataclasses import asdict, dataclass, field
from typing import Any

from shardtag.errors import ShardtagError
from shardtag.features.table import Table
from shardtag.tasks.container import Bytes, damage_check, pack, unpack
from shardtag.tasks.options import Options
from shardtag.tasks.task import Inventory

Epoch = dict[str, Any]  # a line of --history


@dataclass(frozen=True)
class Identity:
    """What makes two runs the same training."""

    options: Options
    inventory: Inventory
    shards: int
    corpus: str  # fingerprints
    dev: str | None
    init: str | None

    def check_resumes(self, stored: "Identity", where: str) -> None:
        ours, theirs = ({**asdict(run.options), "shards": run.shards} for run in (self, stored))
        changed = [name for name in ours if ours[name] != theirs[name]]
        differences = [f"another {name}" if name == "template" else f"{name} {theirs[name]}" for name in changed]
        if self.corpus != stored.corpus or (self.inventory != stored.inventory and not changed):
            differences.append("other training data")
        if self.dev != stored.dev:
            differences.append("other dev data" if stored.dev else "no dev data")
        if self.init != stored.init:
            differences.append("another --init" if stored.init else "no --init")
        if differences:
            raise ShardtagError(f"cannot resume: the checkpoint in {where} was made with {', '.join(differences)}")


@dataclass(frozen=True)
class Checkpoint:
    identity: Identity
    stage: str  # the one in hand
    weights: Table
    tables: dict[str, Table] = field(default_factory=dict)  # of the stages before it
    history: list[Epoch] = field(default_factory=list)
    best: Table | None = None  # the weights that scored best on the dev data
    best_epoch: int = 0

    def epochs_of(self, stage: str) -> list[Epoch]:
        return [epoch for epoch in self.history if epoch["stage"] == stage]

    def pack(self) -> list[Bytes]:
        return pack("checkpoint", {**vars(self), "identity": asdict(self.identity)})

    @staticmethod
    def unpack(data: Bytes, name: str) -> "Checkpoint":
        fields = unpack("checkpoint", data, name)
        with damage_check(name):
            identity = fields.pop("identity")
            return Checkpoint(Identity(Options(**identity.pop("options")), **identity), **fields)
