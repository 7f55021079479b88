"""`ner` reads a corpus of words and tags as entities."""

import json
from pathlib import Path

import pytest
from helpers import succeed

import shardtag
from shardtag.corpus.batch import TAG
from shardtag.inputs import as_exports, sources_of
from shardtag.storage.files import Files
from shardtag.tasks.examples import read_examples
from shardtag.tasks.registry import choose_options, make_task

TYPES = "nr=PER,ns=LOC,nt=ORG"
CORPUS = """\
王/nr 小明/nr 在/p 北京/ns 看/v 书/n 。/w
李/nr 华/nr 去/v [上海/ns 图书馆/n]nt 。/w
哗啦/o ，/w 北京/ns 下/v 雨/n 。/w
"""


def entities_in(path: Path, types: object = TYPES) -> list[str]:
    task = make_task(choose_options("ner"))
    examples, _ = read_examples(task, as_exports(sources_of(path, "", Files(), None, None), None, None, None, types))
    found: list[str] = []
    for words, labels in zip(examples.words.column(0), examples.layers[TAG].column(0), strict=True):
        for word, label in zip(words, labels, strict=True):
            if label != "O":
                found.append(f"{label[2:]}:{word}" if label[0] == "B" else found.pop() + word)
    return found


@pytest.fixture
def corpus(tmp_path: Path) -> Path:
    (path := tmp_path / "corpus.txt").write_text(CORPUS * 2, "utf-8")
    return path


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("王/nr 小明/nr 李/nr 华/nr 张/nr 大山/nr", "PER:王小明 PER:李华 PER:张大山"),
        ("欧阳/nr 明/nr 欧阳/nr 小明/nr 小红/nr 小华/nr", "PER:欧阳明 PER:欧阳小明 PER:小红 PER:小华"),
        ("王/nr 玛格丽特/nr 李华/nr 王/nr 老师/n", "PER:王 PER:玛格丽特 PER:李华 PER:王"),
        ("林/nr 陈/nr 美玲/nr 李/nr 华/nr 约翰/nr", "PER:林陈美玲 PER:李华 PER:约翰"),
        ("京/ns 沪/ns 王/nr 北京/ns", "LOC:京 LOC:沪 PER:王 LOC:北京"),
        ("19980101-01-001-001/m [北京/ns 大学/n]nt [上海/ns 港/n]/ns", "ORG:北京大学 LOC:上海港"),
        ("[[北京/ns 大学/n]nt 校园/n]ns [王/nr 明/nr 奖/n]nz [/w 书/n ]/w", "LOC:北京大学校园 PER:王明"),
        ("[[北京/ns 大学/n]nt 精神/n]nz [新/a [北京/ns 站/n]ns]nt", "ORG:北京大学 ORG:新北京站"),
        ("Ann/nr Day/nr left/v New/ns York/ns", "PER:AnnDay LOC:NewYork"),
    ],
)
def test_names_and_compounds(tmp_path: Path, line: str, expected: str) -> None:
    (path := tmp_path / "line.txt").write_text(f"\n好/a 书/n\n{line}\n", "utf-8")
    assert entities_in(path) == expected.split()


def test_any_format_is_mapped_and_entities_stay(tmp_path: Path) -> None:
    (path := tmp_path / "columns.txt").write_text("王\tnrf\n明\tnrg\n来\tv\n\nAnn\tB-X\nleft\tO\n\n", "utf-8")
    assert entities_in(path, {"nrf": "人", "nrg": "人"}) == ["人:王明", "X:Ann"]


def test_every_command_takes_the_mapping(corpus: Path) -> None:
    def result(*arguments: object) -> dict[str, dict[str, object]]:
        return json.loads(succeed(*arguments, corpus, "--entity-tags", TYPES, "--json").stdout)

    # Dev data may lack a tag, and sentences in memory are mapped too.
    dev = [[("北京", "ns"), ("很", "d"), ("大", "a")]]
    shardtag.train("ner", corpus, model := corpus.with_name("model"), entity_tags=TYPES, dev=dev, epochs=1)
    assert [word.text for word in shardtag.load(model).annotate("北京").sentences[0]] == ["北", "京"]
    assert result("check", "ner")["labels"] == {"O": 22, "B-PER": 4, "I-PER": 4, "B-LOC": 4, "B-ORG": 2, "I-ORG": 2}
    for scores in (
        result("eval", model),
        result("eval", model, "-r", "inline"),
        result("crossval", "ner", "--folds", 2, "--epochs", 1),
        shardtag.evaluate(model, corpus, entity_tags=TYPES),
    ):
        assert {name: each["support"] for name, each in scores["labels"].items()} == {"PER": 4, "LOC": 4, "ORG": 2}
    with pytest.raises(shardtag.ShardtagError, match="no word has the tag 'nz' in"):
        shardtag.evaluate(model, corpus, entity_tags="nr=PER,nz=ORG")
    with pytest.raises(shardtag.ShardtagError, match=r"parts of speech.*entity_tags="):
        shardtag.evaluate(model, corpus)


@pytest.mark.parametrize(
    ("task", "types", "message"),
    [
        ("ner", None, "corpus.txt:1: these tags are parts of speech.*entity_tags='nr=PER"),
        ("ner", "nr=PER,nrf=PER,NS=LOC", "no word has the tag 'nrf' or 'NS' in .*; the tags are n nr ns nt o p v w"),
        ("ner", "nr", "maps tags to types"),
        ("ner", {"nr": ""}, "maps tags to types"),
        ("ner", "nr=PER,nr=LOC", "gives the tag 'nr' two types"),
        ("ner", "nr=O", "O is no type"),
        ("segtag", TYPES, "is for the task ner, not segtag"),
    ],
)
def test_errors(corpus: Path, task: str, types: str, message: str) -> None:
    with pytest.raises(shardtag.ShardtagError, match=message):
        shardtag.train(task, corpus, entity_tags=types)


def test_other_tag_sets_are_told_of_the_mapping() -> None:
    with pytest.raises(shardtag.ShardtagError, match=r"every token is in an entity.*entity_tags="):
        shardtag.train("ner", Path(__file__).parents[2] / "examples" / "data" / "zh.txt")
