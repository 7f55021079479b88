import pytest
from helpers import fail, load_stored, read_json_lines, succeed, tagged_lines, write_lines

RULES = """
def mean(changes):
    print("mixing", changes.weights)
    return changes.total(changes.change) / len(changes.errors)

def short(changes):
    return changes.change[:1]

def broken(changes):
    return 1 / 0
"""


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "my_rules.py").write_text(RULES)
    return tmp_path


@pytest.mark.parametrize("runner", ["threads", "inline", "local"])
def test_a_users_rule_runs_in_the_reducers(slow, corpus, train, folder, runner):
    flags = ["--preset", "paper", "--epochs", 2, "--mixing", "my_rules:mean", "-r", runner]
    succeed("train", "segtag", corpus, "-o", "model", *flags, cwd=folder)
    (folder / "my_rules.py").unlink()  # a model never needs its rule
    ours, uniform = (load_stored(str(p)) for p in (folder / "model", train("segtag", corpus, preset="paper", epochs=2)))
    assert ours.tables["tagger"]["weight"].tolist() == uniform.tables["tagger"]["weight"].tolist() != []
    again = ["train", "segtag", corpus, "--init", "model", "-o", "new"]
    assert "trained with --mixing my_rules:mean: give that, or another" in fail(*again, cwd=folder)


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ("my_rules:short", "one finite number for each"),
        ("my_rules:broken", "ZeroDivisionError"),
        ("my_rules:absent", "no such function"),
        ("absent:mean", "cannot import"),
        ("mean", "or module:function"),
    ],
)
def test_a_bad_rule_is_named(corpus, folder, rule, message):
    assert message in fail("train", "segtag", corpus, "-o", "model", "--mixing", rule, cwd=folder)


def test_each_file_can_be_a_shard(slow, tmp_path):
    files = [write_lines(tmp_path / f"{size}.txt", tagged_lines(size, seed=size)) for size in (200, 0, 3)]
    training = ["train", "segtag", *files, "--shard-by", "file", "--preset", "paper", "--epochs", 1, "-o"]
    succeed(*training, tmp_path / "model", "--history", tmp_path / "history")
    large, small = read_json_lines((tmp_path / "history").read_text())[0]["shards"]
    assert large["errors"] > 3 >= small["errors"]
    succeed(*training, tmp_path / "inline", "-r", "inline")
    assert (tmp_path / "inline").read_bytes() == (tmp_path / "model").read_bytes()
    assert "gives 2 shards here" in fail(*training, tmp_path / "model", "--shards", 3)


def test_a_rule_whose_code_has_changed_is_not_resumed(slow, corpus, tmp_path):
    rule = "def mean(changes):\n    return changes.total(changes.change) / {}\n"
    flags = ["train", "segtag", corpus, "-o", "model", "--mixing", "rules:mean", "--work-dir", "work", "--resume"]
    (tmp_path / "rules.py").write_text(rule.format(2))
    succeed(*flags, "--epochs", 1, cwd=tmp_path)
    succeed(*flags, "--epochs", 2, cwd=tmp_path)
    (tmp_path / "rules.py").write_text(rule.format(2.5))
    assert "other code for --mixing rules:mean" in fail(*flags, "--epochs", 3, cwd=tmp_path)
