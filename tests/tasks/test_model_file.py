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
