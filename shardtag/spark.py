"""Applying a model to a column of a Spark DataFrame. Its one public name is `annotate`."""

import io
import pickle
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import xxhash

from shardtag.corpus.answers import answer_fields, answer_shape, joined_fields
from shardtag.corpus.formats.sentences import Sentences
from shardtag.corpus.records import Record, held_source
from shardtag.errors import DataError, ShardtagError, option
from shardtag.inputs import Path, record_of
from shardtag.jobs.bundle.executors import executors_of
from shardtag.model import Model, stored_model
from shardtag.storage.files import Files
from shardtag.tasks.model import StoredModel

__all__ = ["annotate"]

_KEPT_MODELS = 4  # in each worker
_SPARK_TYPES = {str: "string", int: "bigint", float: "double"}


def annotate(
    frame: Any,
    model: Model | Path,
    column: str,
    *,
    output_field: str | None = None,
    probabilities: bool = False,
    bundle: str | None = None,
) -> Any:
    """The DataFrame with one more column, which holds what `shardtag predict` adds to a record.

    `column` holds texts, or arrays of words. The new one is "tokens", "entities" or "sentences", as suits the task,
    unless `output_field` names it. Executors that lack shardtag are sent a `bundle`, which by default is built here.
    """
    if not hasattr(frame, "mapInArrow"):
        raise TypeError(f"expected a Spark DataFrame, found {type(frame).__name__}: for pandas, use predict_batch")
    if type(frame).__module__.startswith("pyspark.sql.connect"):
        raise ShardtagError("Spark Connect has no SparkContext to send a model with: use a classic session")
    stored = stored_model(model, Files())
    ((name, shape),) = answer_shape(stored.task.input_schema, bool(probabilities)).items()
    name = output_field or name
    if name.casefold() in map(str.casefold, frame.columns):
        raise ShardtagError(f"the frame has a column {name!r} already: name ours with {option('output_field')}")
    place = _place_of(column, frame)
    session = frame.sparkSession
    data = pickle.dumps(Model(stored))
    shipment = xxhash.xxh3_128_hexdigest(data), session.sparkContext.broadcast(data)
    task = executors_of(session.sparkContext, bundle).task(_annotate_batches, shipment, place, bool(probabilities))
    # Under plain names, since mapInArrow misreads one with a dot.
    plain = frame.toDF(*(f"column{number}" for number in range(len(frame.columns))))
    schema = plain.selectExpr("*", f"cast(null as {_spark_type(shape)}) answer").schema
    return plain.mapInArrow(task, schema).toDF(*frame.columns, name)


def _place_of(column: str, frame: Any) -> int:
    """Spark's names ignore letter case."""
    alike = [place for place, name in enumerate(frame.columns) if name.casefold() == str(column).casefold()]
    if len(alike) != 1:
        raise ShardtagError(f"expected one column {column!r}, and the frame has {', '.join(frame.columns):.200}")
    kind = re.sub(r" collate \w+", "", frame.schema[alike[0]].dataType.simpleString())
    if kind not in ("string", "array<string>", "array<array<string>>"):
        raise ShardtagError(f"the column {column!r} must hold texts or arrays of words, not {kind}")
    return alike[0]


def _spark_type(shape: Any) -> str:
    if isinstance(shape, list):
        return f"array<{_spark_type(shape[0])}>"
    if isinstance(shape, dict):
        return f"struct<{','.join(f'`{name}`:{_spark_type(part)}' for name, part in shape.items())}>"
    return _SPARK_TYPES[shape]


@dataclass(frozen=True)
class _Shipment:
    digest: str
    broadcast: Any = field(compare=False)


@lru_cache(_KEPT_MODELS)
def _load(shipment: _Shipment) -> StoredModel:
    return stored_model(pickle.loads(shipment.broadcast.value), Files())


def _annotate_batches(
    shipment: tuple[str, Any], place: int, probabilities: bool, batches: Iterator[Any]
) -> Iterator[Any]:
    """What runs in a worker. The answers go by way of JSON, which is how every other output gets their fields."""
    import pyarrow as pa
    import pyarrow.json

    from shardtag.corpus.parquet import arrow_type

    model = _load(_Shipment(*shipment))
    schema = pa.schema(arrow_type(answer_shape(model.task.input_schema, probabilities)))
    parsing = pyarrow.json.ParseOptions(explicit_schema=schema, unexpected_field_behavior="ignore")
    for batch in batches:
        done = 0
        for lines in _answers(model, batch.column(place).to_pylist(), probabilities):
            reading = pyarrow.json.ReadOptions(use_threads=False, block_size=len(lines))
            answers = pyarrow.json.read_json(io.BytesIO(lines), reading, parsing).column(0).combine_chunks()
            rows = batch.slice(done, len(answers))
            yield pa.RecordBatch.from_arrays([*rows.columns, answers], [*rows.schema.names, "answer"])
            done += len(answers)


def _answers(model: StoredModel, sentences: list[Any], probabilities: bool) -> Iterator[bytes]:
    """JSON Lines, with a record for each sentence."""
    schema = model.task.input_schema
    apply = model.pipeline.with_probabilities if probabilities else model.pipeline.annotate
    try:
        for block in held_source("a batch of rows", map(_record, sentences)).blocks():
            answers = (answer_fields(apply(document), schema) for document in Sentences().read(block, schema))
            yield "".join(f"{{{record}}}\n" for fields in answers for record in joined_fields(fields)).encode()
    except DataError as error:
        # A row's place in a batch would tell the user nothing.
        raise ShardtagError(f"cannot annotate {sentences[error.line - 1]!r:.200}: {error.cause}") from None


def _record(sentence: str | list[Any] | None) -> Record:
    """Spark's `split` leaves empty words, which are no tokens."""
    return record_of(sentence if isinstance(sentence, str) else list(filter(None, sentence or ())))
