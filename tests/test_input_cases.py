"""Files as they really come, on every task. What is particular to one task is tested with that task."""

import gzip
import json
import os

import pytest
from helpers import as_columns, as_conllu, entity_sentences, tagged_lines, tree_sentences

import shardtag
from shardtag import ShardtagError
from shardtag.corpus.sources import local_source
from shardtag.jobs.runner import Resources
from shardtag.jobs.runners import make_runner
from shardtag.jobs.survey import read_whole
from shardtag.tasks.registry import choose_options, make_reader

CORPORA = {
    "segtag": tagged_lines(12),
    "seg": ["研究 生命", "生命 研究"] * 3,
    "label": as_columns([*entity_sentences(11), [("東京", "B-LOC")]]),
    "parse": as_conllu([*tree_sentences(11), [("東京", "NOUN", 0, "root")]]),
    "label crfsuite": ["X\tw=東\ta=b\tc=d:2\nY\tw=b\ta=b\tc=e\n"] * 3,
    "label jsonl": [json.dumps({"features": [{"w": "東"}, ["b"]], "labels": ["X", "Y"]}, ensure_ascii=False)] * 3,
}
SAVED = {
    "bom.txt": lambda text: text.encode("utf-8-sig"),
    "crlf [1].txt": lambda text: text.replace("\n", "\r\n").encode(),
    "no newline": lambda text: text.rstrip().encode(),
    "宽.txt": lambda text: text.encode("utf-16"),
    "packed": lambda text: gzip.compress(text.encode()),
    "spaced": lambda text: ("\n \n" + text.replace("\n\n", "\n\t\n\n") + "\n\n").encode(),
}


@pytest.fixture(params=CORPORA)
def case(request):
    return request.param.split()[0], "".join(f"{record}\n" for record in CORPORA[request.param])


def test_files_as_people_save_them_read_as_the_clean_one_on_every_path(case, tmp_path):
    task, text = make_reader(choose_options(case[0])), case[1]
    (tmp_path / "clean").write_text(text, "utf-8")
    for name, save in SAVED.items():
        (tmp_path / name).write_bytes(save(text))
    (tmp_path / "gbk").write_bytes(text.encode("gbk"))
    saved = [*(local_source(str(tmp_path / name)) for name in SAVED), local_source(str(tmp_path / "gbk"), "gbk")]
    expected = read_whole(task, [local_source(str(tmp_path / "clean"))] * len(saved))[1].fingerprint
    assert read_whole(task, saved)[1].fingerprint == expected
    # As a cluster's mappers read them.
    os.mkdir(scratch := tmp_path / "scratch")
    with (runner := make_runner(Resources("inline"))).begun("test", str(scratch)):
        assert runner.survey(task, saved).survey.fingerprint == expected
    with pytest.raises(ShardtagError, match=r"gbk:\d+: .*--encoding"):
        read_whole(task, [local_source(str(tmp_path / "gbk"))])


def test_no_sentences_and_fewer_than_shards(case, tmp_path, caplog):
    (path := tmp_path / "corpus").write_text("\ufeff \n\n", "utf-8")
    with pytest.raises(ShardtagError, match="corpus: empty"):
        shardtag.train(case[0], path)
    path.write_text(case[1], "utf-8")
    assert shardtag.train(case[0], path, shards=99, epochs=1).info()["shards"] <= 12
    assert "not 99" in caplog.text


@pytest.mark.parametrize("name", ["segmenter", "labeller", "tree_parser"])
def test_text_survives_every_task(request, name):
    model, texts = (
        request.getfixturevalue(name),
        ["型号7\u30002.5升", "", " \t", "好😀𠮷 e\u0301 a//b", "a\0 \x85b\u2028c\r"],
    )
    for text, tokens in zip(texts, model.predict_batch(texts), strict=True):
        assert all(token.text.split() == [text[token.start : token.end]] for token in tokens)
        assert "".join(token.text for token in tokens) == "".join(text.split())


def test_width_is_folded_for_every_task(labeller, tree_parser):
    for model, text in ((labeller, "Bob Day left Rome"), (tree_parser, "cats see owls")):
        wide = "".join(c if c == " " else chr(ord(c) + 0xFEE0) for c in text)
        assert model.nbest(wide, 1)[0].score == model.nbest(text, 1)[0].score
        assert [token.text for token in model.predict(wide)] == wide.split()
