"""The tasks that take raw text: their accuracy, by the official scorer for `ud`, and their speed against a peer.

python benchmarks/raw_text.py ud | ud-speed | ner | ner-speed [FOLDER with train, dev and test files ...]
"""

import itertools
import re
import statistics
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from measure import DATA, Run, copies_per_second, our_tagger, peer, print_table, scores, sentences_in, shardtag, split
from udtools import udeval

from shardtag.corpus.spacing import detokenized_spaces

TREEBANKS = ("ud-fr-sequoia-2.5", "ud-hu-szeged", "ud-en-ewt", "ud-vi-vtb", "ud-zh-gsd")
MEASURES = ("Tokens", "Sentences", "Words", "UPOS", "UFeats", "Lemmas", "UAS", "LAS")
Tagger = Callable[[Path, Path], Run]


def typed(tokens: list[str]) -> str:
    return "".join(itertools.chain.from_iterable(zip(tokens, detokenized_spaces(tokens), strict=True)))


def write_prose(treebank: Path, out: Path) -> int:
    """Write a treebank's text, with its paragraphs, and count its words."""
    parts, words = [], 0
    for sentence in sentences_in(treebank):
        forms = re.findall(r"(?m)^\d+\t([^\t]*)", sentence)
        text = re.search(r"(?m)^# text =(.*)", sentence)
        parts += ["\n\n"] * bool(re.search(r"(?m)^# new(par|doc)", sentence))
        parts.append(f"{text[1].strip()} " if text else typed(forms))
        words += len(forms)
    out.write_text("".join(parts).strip() + "\n\n", "utf-8")
    return words


def ud(treebanks: list[Path], scratch: Path) -> None:
    rows, model, text, output = [], scratch / "model", scratch / "text", scratch / "output"
    for treebank in treebanks or [DATA / name for name in TREEBANKS]:
        train, dev, test = split(treebank)
        run = shardtag("train", "ud", train, "--dev", dev, "-o", model)
        write_prose(test, text)
        shardtag("predict", model, text, "--out", output)
        found = udeval.evaluate(udeval.load_conllu_file(str(test)), udeval.load_conllu_file(str(output)))
        shardtag("predict", model, test, "--out", output)
        given = udeval.evaluate(udeval.load_conllu_file(str(test)), udeval.load_conllu_file(str(output)))
        on_words = " / ".join(f"{100 * given[name].f1:.2f}" for name in ("UPOS", "LAS"))
        costs = [f"{run.seconds:.0f} s", f"{run.megabytes:.0f} MB", f"{model.stat().st_size / 1e6:.0f} MB"]
        rows.append([treebank.name, *(f"{100 * found[name].f1:.2f}" for name in MEASURES), on_words, *costs])
    print_table(["Treebank", *MEASURES, "On given words: UPOS / LAS", "Training", "Peak memory", "Model"], rows)


def compare_speed(units: int, taggers: dict[str, Tagger], text: Path, scratch: Path) -> None:
    """In turns, since the machine drifts. Neither side's start counts."""
    (empty := scratch / "empty").write_text("")

    def rate(tagger: Tagger) -> float:
        return units * copies_per_second(tagger, text, scratch, start=tagger(empty, scratch / "tagged").seconds)

    rounds = [list(map(rate, taggers.values())) for _ in range(3)]
    ours, theirs = sorted(rounds, key=lambda rates: rates[0] / rates[1])[1]
    spread = ", ".join(f"{rates[0]:,.0f}" for rates in rounds)
    row = [
        f"{statistics.median(rates[0] for rates in rounds):,.0f} ({spread})",
        f"{theirs:,.0f}",
        f"{ours / theirs:.1f}x",
    ]
    print_table([*taggers, "Ratio"], [row])


def ud_speed(treebanks: list[Path], scratch: Path) -> None:
    train, dev, test = split(treebanks[0] if treebanks else DATA / TREEBANKS[0])
    shardtag("train", "ud", train, "--dev", dev, "-o", ours := scratch / "ours")
    peer("udpipe_ud.py", "train", train, theirs := scratch / "theirs")
    words = write_prose(test, text := scratch / "text")
    taggers = {"shardtag": our_tagger(ours), "UDPipe 1": lambda *paths: peer("udpipe_ud.py", "run", theirs, *paths)}
    compare_speed(words, taggers, text, scratch)


def ner(corpora: list[Path], scratch: Path) -> None:
    rows, model = [], scratch / "model"
    for corpus in corpora or [DATA / "conll2002-es", DATA / "resume-ner"]:
        train, dev, test = split(corpus)
        run = shardtag("train", "ner", train, "--dev", dev, "-o", model)
        found = scores(model, test)
        rows.append(
            [corpus.name, *(f"{found[name]:.2f}" for name in ("precision", "recall", "f1")), f"{run.seconds:.0f} s"]
        )
    print_table(["Corpus", "Precision", "Recall", "F1", "Training"], rows)


def ner_speed(corpora: list[Path], scratch: Path) -> None:
    train, dev, test = split(corpora[0] if corpora else DATA / "conll2002-es")
    shardtag("train", "ner", train, "--dev", dev, "-o", ours := scratch / "ours")
    peer("spacy_ner.py", "make", theirs := scratch / "theirs")
    sentences = [[line.split()[0] for line in each.strip().split("\n")] for each in sentences_in(test)]
    (text := scratch / "text").write_text("".join(f"{typed(tokens).strip()}\n" for tokens in sentences), "utf-8")
    taggers = {"shardtag": our_tagger(ours), "spaCy": lambda *paths: peer("spacy_ner.py", "run", theirs, *paths)}
    compare_speed(sum(map(len, sentences)), taggers, text, scratch)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        benchmarks = {"ud": ud, "ud-speed": ud_speed, "ner": ner, "ner-speed": ner_speed}
        benchmarks[sys.argv[1]](list(map(Path, sys.argv[2:])), Path(folder))
