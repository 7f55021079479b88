from copy import deepcopy
from dataclasses import replace
from pathlib import Path
from unittest.mock import Mock

import pytest
from helpers import load_stored

from shardtag.errors import ShardtagError
from shardtag.tasks.container import pack
from shardtag.tasks.model import StoredModel


def test_a_loaded_model_packs_to_the_same_bytes(model):
    assert b"".join(load_stored(str(model)).pack()) == model.read_bytes()


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda data: data[:-1], "is truncated"),
        (lambda data: data[:15], "is truncated"),
        (lambda data: data[:999] + bytes([data[999] ^ 1]) + data[1000:], "checksum does not match"),
        (lambda data: data + b"\n", "checksum does not match"),
        (lambda data: data[:10] + b"\x63" + data[11:], "format version 99, newer"),
        (lambda data: b"", "is not a shardtag model"),
        (lambda data: b"PK\3\4" * 99, "is not a shardtag model"),
        (lambda data: b"".join(pack("checkpoint", {})), "is a shardtag checkpoint, not a model"),
        (lambda data: b"".join(pack("model", {"tables": 3})), "is damaged"),
    ],
)
def test_a_bad_file_gets_an_error_that_says_which(model, spoil, message):
    with pytest.raises(ShardtagError, match=message):
        StoredModel.unpack(spoil(model.read_bytes()), "file")


@pytest.mark.parametrize("step", ["CompactTables", "migrated", "Pipeline"])
def test_a_bug_or_a_lack_of_memory_is_not_called_damage(model, step, monkeypatch):
    monkeypatch.setattr(f"shardtag.tasks.model.{step}", Mock(side_effect=[KeyError("slip"), MemoryError]))
    with pytest.raises(ShardtagError, match=r"^cannot load file: KeyError: 'slip'.* a bug in shardtag") as caught:
        StoredModel.unpack(model.read_bytes(), "file")
    assert isinstance(caught.value.__cause__, KeyError)
    with pytest.raises(MemoryError):
        StoredModel.unpack(model.read_bytes(), "file")


@pytest.mark.parametrize("field", ["hints", "classes"])
def test_a_word_in_a_group_that_does_not_exist_never_reaches_compiled_code(field):
    model = load_stored(str(Path(__file__).parents[1] / "stored" / "952ec3a" / "label-lists.model"))
    model = replace(model, resources=deepcopy(model.resources))  # a cache holds the originals
    model.resources[field].groups[0] = 99
    with pytest.raises(ShardtagError, match="every word needs a group"):
        StoredModel.unpack(b"".join(model.pack()), "file")
