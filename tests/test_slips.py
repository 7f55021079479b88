"""Easy mistakes in a command or its files, which must not pass in silence."""

import logging

import pytest
from helpers import fail, succeed, write_lines

import shardtag
from shardtag import ShardtagError
from shardtag.arguments import parse_arguments
from shardtag.corpus.sources import expand_local


def test_dev_files_add_up_and_are_told_from_training_files(corpus, dev, caplog):
    assert parse_arguments(["train", "seg", "t", "-o", "m", "--dev", "a", "--dev", "b"]).dev == ["a", "b"]
    caplog.set_level(logging.INFO, "shardtag")
    shardtag.train("segtag", [corpus, dev], dev=dev, epochs=1)
    assert f"training on 2 files: {corpus}, {dev}" in caplog.text
    assert f"{dev} is both dev and training data" in caplog.text


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"conf_paths": ["4.0"]}, "cannot read 4.0: .* -C"),
        ({"queue": "nlp"}, "--queue is for -r hadoop"),
        ({"bundle": "b.tar.gz", "runner": "local"}, "--bundle is for -r hadoop"),
        ({"C": float("inf")}, "finite"),
        ({"out": "-"}, "cannot write -"),
    ],
)
def test_flags_that_would_not_do_what_they_seem_to(corpus, keywords, message):
    with pytest.raises(ShardtagError, match=message):
        shardtag.train("segtag", corpus, **keywords)


def test_no_output_replaces_an_input(corpus, segmenter, tmp_path):
    segmenter.save(model := tmp_path / "model")
    text = write_lines(tmp_path / "text", ["U:%x[0,0]"])
    before = model.read_bytes(), text.read_bytes()
    for keywords in ({"init": model, "history": model}, {"template": text, "out": text}):
        with pytest.raises(ShardtagError, match="also uses that file"):
            shardtag.train("segtag", corpus, **keywords)
    assert "also uses that file" in fail("predict", model, "--dict", text, "--out", text)
    assert (model.read_bytes(), text.read_bytes()) == before
    assert succeed("predict", model, "--out", "-", stdin="我\n", cwd=tmp_path).stdout == "我/r\n"


def test_a_directory_holds_what_its_links_lead_to_once(tmp_path):
    for name in ("corpus", "elsewhere"):
        (tmp_path / name).mkdir()
        write_lines(tmp_path / name / "a", ["a"])
    (tmp_path / "corpus/more").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "corpus/self").symlink_to(tmp_path / "corpus")
    assert expand_local(str(tmp_path / "corpus")) == [str(tmp_path / "corpus" / name) for name in ("a", "more/a")]


def test_seg_takes_neither_labels_nor_json_for_words(tmp_path):
    path = write_lines(tmp_path / "corpus", ["我\tS", "喜\tB", "欢\tE", ""])
    with pytest.raises(ShardtagError, match=r"corpus:1: .*use the task label"):
        shardtag.train("seg", path)
    assert shardtag.train("seg", path, format="words").info()["tokens"] == 6
    assert shardtag.train("seg", write_lines(path, ['{ "tokens": ["我", "喜欢"] }'])).info()["tokens"] == 2


def test_a_word_a_line_is_a_column_and_features_are_no_text(labeller, tmp_path):
    labeller.save(model := tmp_path / "model")
    words = [f"w{number}" for number in range(30)]
    output = succeed("predict", model, write_lines(path := tmp_path / "input", words)).stdout
    assert [line.split() for line in output.splitlines()] == [[t.text, t.tag] for t in labeller.predict(words)]
    assert "not trained on such" in fail("predict", model, path, "--format", "crfsuite")


def test_a_template_for_ready_made_features_gets_a_warning(tmp_path, caplog):
    records = [{"features": [["a"]], "labels": ["X"]}]
    shardtag.train("label", records)
    assert "no effect" not in caplog.text
    shardtag.train("label", records, template=write_lines(tmp_path / "template", ["U:%x[0,0]"]))
    assert "a template has no effect" in caplog.text


def test_a_token_cannot_break_a_line_of_output(labeller):
    with pytest.raises(ShardtagError, match="holds a tab or a line break"):
        labeller.predict(["a\tb"])
