import json

import numpy as np
import pytest
from helpers import fail, succeed, write_lines
from problems import Problem

from shardtag.decoding.search import Rival
from shardtag.errors import ShardtagError
from shardtag.features.table import Table
from shardtag.features.templates.extraction import Extractor, TemplateFeatures
from shardtag.features.templates.template import parse_template
from shardtag.features.weights.store import Store
from shardtag.learning.learner import Learner
from shardtag.text.cells import Cells
from shardtag.text.rows import read_columns


def keys(template, text, columns=1):
    features = TemplateFeatures(Extractor(parse_template(template, columns)), read_columns(text + "\n", columns))
    return [tuple(token) for token in features.keys(0)]


@pytest.mark.parametrize(
    ("macro", "alike", "other"),
    [
        ("%x[0,0]", ["GDP", "ＧＤＰ"], "gdp"),
        ("%lower[0,0]", ["Éte", "éTE"], "ete"),
        ("%prefix[0,0,2]", ["Undo", "un", "unit"], "u"),
        ("%suffix[0,0,3]", ["SING", "running"], "ng"),
        ("%shape[0,0,1]", ["Ab-1", "XYzz-42", "E\u0301a-０"], "Ab.1"),
        ("%shape[0,0,2]", ["Abc", "Wxyz"], "Ab"),
        ("%class[0,0]", ["三", "百年"], "年"),
    ],
)
def test_macros(macro, alike, other):
    *same, different = keys(f"U:{macro}", "\n".join([*alike, other]))
    assert len(set(same)) == 1
    assert different not in same


def test_offsets_columns_and_ends():
    (a, b, c) = keys("U:%x[-1,1]\nU:%x[0,0]\nU:%x[2,0]", "p q\nq p\nr s", 2)
    assert b[0] == b[1] and c[0] == a[1] and a[2] == c[1]  # lines of one name share their features
    assert len({a[0], b[2], c[2], a[1], b[1], c[1]}) == 6


def test_the_features_of_one_word_do_not_crowd_one_place_in_the_store():
    (found,) = keys("\n".join(f"U{number}:%x[0,0]" for number in range(200)), "word")
    assert len({key >> 48 for key in found}) > 180


def test_no_character_is_reserved():
    first, _, third, _ = keys("U:%x[0,0]/%x[1,0]", "a/b\nc\na\nb/c")
    assert first != third


def test_a_star_stands_for_each_further_column():
    assert [len(keys("U:%x[0,0]\nU*:%x[0,*]", " ".join("w" * n), n)[0]) for n in (1, 2, 4)] == [1, 2, 4]
    assert len(set(keys("U:%x[0,*]", "w t t", 3)[0])) == 2


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("X01:%x[0,0]", "starts with U, B or #"),
        ("U:%x[0,0", "is not a macro"),
        ("U:%x[0,-1]", "is not a macro"),
        ("U:%y[0,0]", "%y is not one of"),
        ("U:%prefix[0,0]", "size from 1"),
        ("U:%suffix[0,0,0]", "size from 1"),
        ("U:%x[0,0,1]", "takes"),
        ("U:%x[101,0]", "more than 100 tokens"),
        ("B:%x[0,2]", "reads the label column"),
        ("U:%x[0,3]", "a column that the data lacks"),
    ],
)
def test_a_bad_template_is_refused_with_its_line(line, message):
    with pytest.raises(ShardtagError, match=f"template:3: .*{message}"):
        parse_template(f"# note\n\n{line}\nB", 2)


def test_the_command_refuses_bad_templates_before_training(tmp_path):
    corpus, template = write_lines(tmp_path / "corpus", ["a X", "b Y"]), tmp_path / "my.template"
    for lines, message in [
        (["B", "U:%"], "my.template:2:"),
        (["U:%x[0,1]"], "my.template:1: %x[0,1] reads the label"),
        ([""], "no features"),
    ]:
        write_lines(template, lines)
        assert message in fail("train", "label", corpus, "-o", tmp_path / "model", "--template", template)
    assert not (tmp_path / "model").exists()


def test_a_printed_template_is_the_built_in_one(corpus, model, tmp_path):
    template = tmp_path / "template"
    template.write_bytes(succeed("template", "segtag").stdout.replace("\n", "\r\n").encode("utf-8-sig"))
    succeed("train", "segtag", corpus, "-o", tmp_path / "model", "--epochs", 8, "--template", template)
    assert (tmp_path / "model").read_bytes() == model.read_bytes()


@pytest.mark.parametrize(("name", "least"), [("basenp", 85), ("chunking", 80), ("seg", 60), ("JapaneseNE", 40)])
def test_the_examples_of_crfpp_train_unchanged(data, tmp_path, name, least):
    folder, model = data / "crfpp-examples" / name, tmp_path / "model"
    encoding = ["--encoding", "euc-jp"] * (name == "JapaneseNE")
    succeed("train", "label", folder / "train.data", "--template", folder / "template", "-o", model, *encoding)
    assert json.loads(succeed("eval", model, folder / "test.data", "--json", *encoding).stdout)["f1"] > least


def test_dropout_hides_its_share_and_the_seed_says_which():
    problem = Problem(0, ["S-p", "S-q"], template="\n".join(f"U{i}:%x[0,0]" for i in range(1000)), dropout=0.3)

    def updated(seed):
        store = Store(Table.empty("weight"), 2)
        learner = Learner(store, Rival.BEST, True, 1)
        features = problem.tagger.features(Cells.of_text(["a"]))
        search = problem.tagger.search(problem.tagger.chain(store), features, np.ones(1, np.uint16), seed)
        learner.learn([search], np.zeros(1, np.uint64))
        return set(learner.take_changes(average=False).keys.tolist())

    assert len(updated(None)) == 1000
    assert 650 < len(updated(1)) < 750
    assert updated(1) == updated(1) != updated(2)
