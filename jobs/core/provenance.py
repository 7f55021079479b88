"""Provenance: what decides a directory's parts. A run may add to them only if it has the same."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from functools import partial
from typing import Any, NamedTuple

import xxhash

from shardtag.corpus.io.sources import READ_SIZE, Source
from shardtag.errors import ShardtagError, option
from shardtag.storage.files import is_remote
from shardtag.tasks.predictor import Predictor

_OPTIONS = {"added": "with", "table": "out"}  # of the settings that have other names


class Provenance(NamedTuple):
    """A stored format. The runner is no part of it, since it never changes a result."""

    model: str
    settings: dict[str, str]  # a hash for each option that was given
    inputs: list[str]  # each file's size, and if it is local, its hash

    @staticmethod
    def of(model: Predictor, sources: Sequence[Source]) -> "Provenance":
        given = {name: value for name, value in _settings(model, sources[0]).items() if value}
        hashes = {name: xxhash.xxh3_64_hexdigest(ascii(value).encode()) for name, value in given.items()}
        return Provenance(model.identity(), hashes, list(map(_identity, sources)))

    @staticmethod
    def parse(data: bytes, path: str) -> "Provenance":
        try:
            return Provenance(**json.loads(data))
        except (ValueError, TypeError):
            raise ShardtagError(f"cannot resume: {path} is damaged; name another directory") from None

    def to_bytes(self) -> bytes:
        return json.dumps(self._asdict()).encode()

    def difference(self, earlier: "Provenance", sources: Sequence[Source]) -> str | None:
        """Say how an earlier run differed from this one, which reads `sources`."""
        if self.model != earlier.model:
            return "its parts are from another model"
        for name in sorted({*self.settings, *earlier.settings}):
            if self.settings.get(name) != earlier.settings.get(name):
                how = "without" if name not in earlier.settings else "with another" if name in self.settings else "with"
                return f"its parts were made {how} {option(name)}"
        if len(self.inputs) != len(earlier.inputs):
            return f"the number of input files has changed from {len(earlier.inputs):,} to {len(self.inputs):,}"
        changed = (
            source for source, now, then in zip(sources, self.inputs, earlier.inputs, strict=True) if now != then
        )
        return next((f"the input {source.name} has changed" for source in changed), None)


def _settings(model: Predictor, source: Source) -> dict[str, Any]:
    """Return the settings by the names of their options. Lists and models count by their content, wherever they are."""
    settings = asdict(model.task.settings)
    del settings["max_bad"]  # it changes no part, and a run that has failed on it should go on with a higher one
    for name in ("dictionary", "hints", "vocabulary"):
        settings[name] = [(each.text, each.tags, each.splits_known_words) for each in settings[name]]
    settings["added"] = [xxhash.xxh3_64_hexdigest(added.data) for added in settings["added"]]
    layout = source.layout
    settings |= {"word_column": layout.word, "label_column": layout.label, "labels": layout.names}
    settings |= {"encoding": source.encoding, "format": source.format, "text_field": source.text_field}
    return {_OPTIONS.get(name, name): value for name, value in settings.items()}


def _identity(source: Source) -> str:
    """A pipe cannot be read twice, and remote data must not pass through the driver. The receipts cover those."""
    if not source.size or is_remote(source.name):
        return str(source.size)
    digest = xxhash.xxh3_64()
    with source.opened() as stream:
        for data in iter(partial(stream.read, READ_SIZE), b""):
            digest.update(data)
    return f"{source.size} {digest.hexdigest()}"
