"""The dev data, which is one more shard. Its mapper only scores the weights that the others start from."""

import time
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from shardtag.components.stages import DEV, Chunk
from shardtag.corpus.batch import KNOWN, Batch
from shardtag.corpus.packed import pack, unpack
from shardtag.corpus.scoring.scores import Counts, Scores, of_gold_types
from shardtag.features.arrays import Map
from shardtag.jobs.core.collecting import collect_model
from shardtag.jobs.core.context import EpochContext
from shardtag.tasks.examples import in_batches
from shardtag.tasks.model import StoredModel

BATCH_TOKENS = 10_000


class DevScores(NamedTuple):
    scores: Scores
    seconds: float


@dataclass(frozen=True)
class DevData:
    examples: Batch
    marks_every_type: bool = True  # if not, the other types are unknown there, as they are in the training data

    def scores(self, model: StoredModel, map: Map) -> Scores:
        model.pipeline  # noqa: B018 (made once, before the threads ask for it)
        batches = map(model.count, in_batches(self.examples, BATCH_TOKENS))
        total = sum((Counter(counts) for counts in batches), Counts())
        return model.scorer.scores(total if self.marks_every_type else of_gold_types(total))

    def to_chunk(self) -> Chunk:
        sentences = np.frombuffer(b"".join(pack(self.examples)), np.uint8)
        layers = [name for name in self.examples.layers if name != KNOWN]
        return {DEV: sentences, "layers": layers, "marks_every_type": self.marks_every_type}

    @staticmethod
    def from_chunk(chunk: Chunk) -> "DevData":
        return DevData(unpack([chunk[DEV].tobytes()], chunk["layers"]), chunk["marks_every_type"])


def score_dev(context: EpochContext, chunks: Iterable[Chunk]) -> DevScores:
    started = time.monotonic()
    (chunk,) = chunks
    weights = replace(context.broadcast.weights, threshold=context.broadcast.pruning_threshold)
    tables = {**context.broadcast.tables, context.broadcast.stage_name: weights}
    model = collect_model(context.fixed.task, tables, context.files, context.map, {})
    scores = DevData.from_chunk(chunk).scores(model, context.map)
    return DevScores(scores, time.monotonic() - started)
