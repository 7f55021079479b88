import json
import subprocess

import pytest
from helpers import command, fail, read_json_lines, succeed, write_lines

import shardtag

AWKWARD = [
    "型号7 2.5升",
    "",
    " \t\u3000",
    "好😀𠮷e\u0301",
    "见a//b",
    " 我 们\u2028研\xa0究 ",
    "研究" * 100_000,
]


def test_text_survives(model):
    result = succeed("predict", model, "--output", "jsonl", stdin="\n".join(AWKWARD))
    for line, record in zip(AWKWARD, read_json_lines(result.stdout), strict=True):
        tokens = record["tokens"]
        assert all(list(token) == ["text", "tag", "start", "end"] for token in tokens)
        assert all(token["text"].split() == [line[token["start"] : token["end"]]] for token in tokens)
        assert "".join(token["text"] for token in tokens) == "".join(line.split())
        assert not any(token["text"].startswith("\u0301") for token in tokens)
    lines = [" ".join(f"{t['text']}/{t['tag']}" for t in r["tokens"]) for r in read_json_lines(result.stdout)]
    assert succeed("predict", model, stdin="\n".join(AWKWARD)).stdout == "\n".join(lines) + "\n"


def test_whitespace_ends_a_word_even_if_no_label_seen_allows_it(train, tmp_path):
    model = train("seg", write_lines(tmp_path / "corpus", ["研究 生命", "生命 研究"]))
    assert succeed("predict", model, stdin="研究生命\n研 究").stdout == "研究 生命\n研 究\n"


def test_width_is_folded_for_the_features_only(model):
    narrow, wide = shardtag.load(model).predict_batch(["GDP发展3.5%书。", "ＧＤＰ发展３．５％书。"])
    assert [token.text for token in narrow] == ["GDP", "发展", "3.5%", "书", "。"]
    assert [token[1:] for token in narrow] == [token[1:] for token in wide]


def test_conllu_output(model):
    assert succeed("predict", model, "--output", "conllu", stdin="\n我喜欢 书。").stdout == (
        "# sent_id = 2\n# text = 我喜欢 书。\n"
        "1\t我\t_\t_\tr\t_\t_\t_\t_\tSpaceAfter=No\n"
        "2\t喜欢\t_\t_\tv\t_\t_\t_\t_\t_\n"
        "3\t书\t_\t_\tn\t_\t_\t_\t_\tSpaceAfter=No\n"
        "4\t。\t_\t_\tw\t_\t_\t_\t_\t_\n\n"
    )


def test_output_keeps_its_order_on_many_cores(model, tmp_path):
    text = write_lines(tmp_path / "text", [f"我看{number}书。" for number in range(40_000)])
    succeed("predict", model, text, "--cores", 4, "--out", tmp_path / "out")
    assert (tmp_path / "out").read_text("utf-8") == succeed("predict", model, text, "--cores", 1).stdout


@pytest.mark.parametrize("cores", [1, 2])
def test_a_pipe_is_answered_line_by_line_and_may_close(model, cores):
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(command("predict", model, "--cores", cores), bufsize=0, **pipes) as process:
        for _ in range(2):
            process.stdin.write("我看书。\n".encode())
            assert process.stdout.readline().decode() == "我/r 看/v 书/n 。/w\n"
        process.stdout.close()
        process.stdin.write("我看书。\n".encode())
        assert process.stderr.read() == b""


def test_a_failed_prediction_leaves_the_old_output(model, tmp_path):
    text, out = tmp_path / "text", write_lines(tmp_path / "out", ["old"])
    text.write_bytes(b"a\n" * 100_000 + b"\xff\n")
    assert "text:100001" in fail("predict", model, text, "--out", out)
    assert out.read_text() == "old\n"


def test_an_unknown_gold_label_is_an_error_not_a_crash(model, tmp_path):
    gold = write_lines(tmp_path / "gold", ["我/r 看/new 书/n 。/w"])
    scores = json.loads(succeed("eval", model, gold, "--json").stdout)
    assert scores.items() >= {"seg_f1": 100, "seg_accuracy": 100, "joint_f1": 75, "tag_accuracy": 75}.items()
