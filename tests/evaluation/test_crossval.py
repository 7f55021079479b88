import json
import logging

import numpy as np
import pytest
from helpers import as_conllu, fail, local_source, succeed, tagged_lines, tree_sentences, write_lines

import shardtag
from shardtag.corpus.stats import CorpusStats
from shardtag.evaluation.curve import Point, extrapolated
from shardtag.evaluation.folds import Folds
from shardtag.evaluation.located import LocatedCorpus
from shardtag.tasks.examples import read_packed
from shardtag.tasks.registry import choose_options, training_task

MARK = ["-DOCSTART- O", ""]


def sentence(number, label="B-PER"):
    return [f"Ann {label}", "Lee I-PER" if label == "B-PER" else "Lee I-LOC", "left O", "Rome B-LOC", f"{number} O", ""]


def folds_of(path, lines, count, task="label"):
    source = local_source(write_lines(path, lines))
    return Folds.of(LocatedCorpus(training_task(choose_options(task)), [source]), count, seed=0)


def test_a_document_and_its_copy_are_in_one_fold(tmp_path):
    documents = [[*MARK, *sentence(n), *sentence(100 + n)] for n in range(9)]
    documents += [[line.replace("B-LOC", "O") for line in document] for document in documents]
    folds = folds_of(tmp_path / "gold", [line for document in documents for line in document], 3)
    originals, copies = folds.numbers.reshape(2, 9, 2).tolist()
    assert originals == copies and sorted(originals) == [[fold, fold] for fold in range(3) for _ in range(3)]
    half, whole = folds.learnt(0, 0.5), folds.learnt(0, 1.0)
    assert (whole == ~folds.held_out(0)).all() and (whole >= half).all() and half.sum() == 12


@pytest.mark.parametrize("head", [[], MARK])
def test_sentences_without_documents_stay_beside_their_neighbours(tmp_path, head):
    folds = folds_of(tmp_path / "gold", head + [line for n in [*range(60), 7] for line in sentence(n)], 2)
    assert np.count_nonzero(np.diff(folds.groups[:60])) == 9 and folds.numbers[60] == folds.numbers[7]


def test_a_treebank_of_many_blocks_is_read_as_train_reads_it(tmp_path):
    def document(number):
        word = "\t".join(["1", f"w{number}", "w", "X", "_", "_", "0", "root", "_", "_"])
        return ["# newdoc", *["# " + "a long comment " * 200, word, ""] * 3]

    source = local_source(write_lines(tmp_path / "gold.conllu", [line for n in range(40) for line in document(n)]))
    task = training_task(choose_options("ud"))
    corpus = LocatedCorpus(task, [source])
    blocks = list(read_packed(task, [source], CorpusStats()))
    assert len(blocks) > 2 and corpus.selection(np.ones(120, bool))[0] == [each for block in blocks for each in block]
    assert corpus.marks.tolist() == [n // 3 * 3 for n in range(120)]
    assert [corpus.place(n, 0)[1] for n in range(0, 120, 3)] == list(range(3, 400, 10))


def test_the_curve_of_a_power_law_goes_on():
    curve = [Point(1, tokens, 100 - 400 / tokens**0.5) for tokens in (100, 400, 1600)]
    assert extrapolated(curve, 6400) == pytest.approx(95)
    assert extrapolated([Point(1, 100, 80), Point(2, 200, 70)], 400) == 70
    assert extrapolated(curve[:1], 200) is None


def test_a_planted_error_comes_first_with_its_line_whatever_the_cores(tmp_path, caplog):
    lines = [line for n in range(20) for line in sentence(n)]
    lines[45] = "Rome B-PER"
    gold = write_lines(tmp_path / "gold", lines)
    with caplog.at_level(logging.INFO, "shardtag"):
        one, two = (shardtag.crossval("label", gold, folds=3, epochs=3, cores=cores) for cores in (1, 2))
    assert one == two and "epoch" not in caplog.text
    error = {"file": str(gold), "line": 46, "before": "Ann Lee left ", "text": "Rome", "after": " 7"}
    assert one["label_errors"][0].items() >= {**error, "gold": "PER", "predicted": "LOC"}.items()
    assert one["support"] == sum(fold["support"] for fold in one["folds"]) == 40
    assert one["interval"]["f1"]["low"] < one["f1"] == 97.5 < one["interval"]["f1"]["high"]


def test_a_fold_scores_as_train_and_eval_would(tmp_path):
    """With line breaks and an overlapping span, which only scoring reads, and a text for the caseless weights."""
    texts = [f"Ann left Rome.\nShe is {n}." for n in range(7)] + ["ann left rome."]
    spans = [[0, 3, "PER"], [9, 13, "LOC"], [9, 11, "PER"]]
    records = np.array([json.dumps({"text": text, "entities": spans}) for text in texts])
    folds = folds_of(tmp_path / "all.jsonl", records, 2, "ner")
    result = shardtag.crossval("ner", tmp_path / "all.jsonl", folds=2, epochs=2, label_errors=0)
    fold = folds.numbers[-1]
    model = shardtag.train("ner", write_lines(tmp_path / "t.jsonl", records[folds.numbers != fold]), epochs=2)
    expected = shardtag.evaluate(model, write_lines(tmp_path / "h.jsonl", records[folds.numbers == fold]))
    assert result["folds"][fold] == expected and result["support"] == 24


def test_no_fold_learns_what_it_is_scored_on():
    sentences = [[(chr(0x4E00 + n), f"tag{n}")] for n in range(6)] * 2
    assert shardtag.crossval("label", sentences, folds=2, epochs=2)["accuracy"] == 0


def test_a_record_keeps_its_line_after_blank_and_bad_ones(tmp_path):
    spans = [[[0, 3, "PER"], [9, 13, "LOC"]]] * 11 + [[[0, 8, "PER"], [9, 13, "LOC"]]]
    records = [json.dumps({"text": f"Ann left Rome, {n}", "entities": each}) for n, each in enumerate(spans)]
    gold = write_lines(tmp_path / "gold.jsonl", [*records[:5], "", "{", *records[5:]])
    printed = succeed("crossval", "ner", gold, "--folds", 2, "--epochs", 3, "--max-bad", 1, "--label-errors", 1)
    assert printed.stdout.endswith(f"{gold}:14: labelled PER, predicted Ann/PER: [Ann left] Rome, 11\n")
    assert "Each fold learnt 50% of the data" in printed.stdout


def test_too_few_texts_are_refused(tmp_path):
    gold = write_lines(tmp_path / "gold", sentence(1) * 9)
    assert "--folds 5 needs as many different texts, and the data has 1" in fail("crossval", "label", gold)


@pytest.mark.parametrize("task", ["seg", "segtag", "parse", "ud"])
def test_every_task_has_the_keys_of_eval(slow, tmp_path, task):
    gold = write_lines(tmp_path / "gold", tagged_lines(20) if "seg" in task else as_conllu(tree_sentences(8)))
    result = shardtag.crossval(task, gold, folds=2, epochs=1)
    keys = shardtag.evaluate(shardtag.train(task, gold, epochs=1), gold).keys()
    assert result.keys() >= keys and [fold.keys() for fold in result["folds"]] == [keys, keys]


def test_a_job_runner_gives_the_same_result_and_leaves_nothing(slow, tmp_path):
    gold = write_lines(tmp_path / "gold", [line for n in range(8) for line in sentence(n)])
    command = ("crossval", "label", gold, "--folds", 2, "--epochs", 1, "--json", "--work-dir", tmp_path / "work")
    assert succeed(*command, "-r", "inline").stdout == succeed(*command).stdout
    assert not list((tmp_path / "work").iterdir())
