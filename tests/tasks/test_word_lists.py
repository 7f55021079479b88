"""Dictionaries, templates and outputs, in their own encodings and layouts."""

import pytest
from helpers import fail, items, succeed, write_lines

import shardtag


def test_a_named_encoding_holds_for_bytes_that_could_be_utf8(model, tmp_path):
    (words := tmp_path / "words").write_bytes("学校 zz\n".encode("gbk"))
    (text := tmp_path / "text").write_bytes("学校\n".encode("gbk"))
    assert succeed("predict", model, text, "--dict", words, "--encoding", "gbk").stdout == "学校/zz\n"
    assert shardtag.evaluate("seg", [["学校"]], predicted=text, encoding="gbk")["seg_f1"] == 100
    (template := tmp_path / "template").write_bytes("U学校:%x[0,0]\n".encode("gbk"))
    trained = shardtag.train("label", [[("a", "X"), ("b", "Y")]], template=template, encoding="gbk")
    assert "U学校" in trained.info()["options"]["template"]


def test_a_dictionary_may_have_its_own_encoding(model, tmp_path):
    (words := tmp_path / "words").write_bytes("东海大学 nt\n".encode("gbk"))
    assert "--dict-encoding" in fail("predict", model, "--dict", words, stdin="东海大学\n")
    assert (
        succeed("predict", model, "--dict", words, "--dict-encoding", "gbk", stdin="东海大学\n").stdout
        == "东海大学/nt\n"
    )


@pytest.mark.parametrize("entry", ["东海大学 nt 30", "东海大学 nt 30 n 2", "东海大学 n 2 nt 30", "东海大学 30 nt"])
def test_an_entry_gets_its_commonest_tag(entry, model, tmp_path):
    segmenter = shardtag.load(model, dictionary=write_lines(tmp_path / "words", [entry]))
    assert items(segmenter.predict("东海大学")) == "东海大学/nt"
