"""Search mode against jieba's: recall, the size of the index, and speed.

python benchmarks/search.py [--dev] [MODEL...]

A name is a query, and it finds a text if all its terms are among the text's. Without models, a `seg` and a `segtag`
model are trained on pku199801. The rules were chosen on the --dev data.
"""

import argparse
import itertools
import lzma
import re
import statistics
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import jieba
import rjieba
from measure import DATA, print_table

import shardtag

ROUNDS = 9
LINES_A_ROUND = 1500
QUERY_LENGTH = 10

Cut = Callable[[str], Sequence[str]]


class Text(NamedTuple):
    text: str
    names: set[str]


def text_of(words: list[str], labels: list[str]) -> Text:
    """Weibo's NOM labels mark common nouns, which are no names."""
    names: list[str] = []
    for word, label, before in zip(words, labels, ["O", *labels], strict=False):
        if label != "O" and not label.endswith("NOM"):
            if label[0] in "BS" or label[2:] != before[2:]:
                names.append("")
            names[-1] += word
    return Text("".join(words), set(names))


def read(paths: Sequence[Path], line: str) -> list[Text]:
    """Read column files, in whose lines a pattern finds a word and its label."""
    sentences = (sentence for path in paths for sentence in path.read_text("utf-8").split("\n\n"))
    tables = (re.findall(line, sentence, re.MULTILINE) for sentence in sentences)
    return [text_of([word for word, _ in rows], [label for _, label in rows]) for rows in tables if rows]


def corpora(dev: bool) -> dict[str, list[Text]]:
    def files(pattern: str, parts: list[str]) -> list[Path]:
        return [path for part in parts for path in DATA.glob(pattern.format(part))]

    held_out = ["dev"] if dev else ["test"]
    return {
        "`weibo-ner`": read(files("weibo-ner/*.{}", ["train", "dev"] if dev else ["test"]), r"^(\S+?)\d\d?\t(\S+)"),
        "`resume-ner`": read(files("resume-ner/{}.*", held_out), r"^(\S+) (\S+)"),
        "UNER's Wikipedia": read(files("mirror/*/UNER_Chinese*/*/*-{}.iob2", held_out), r"^\d+\t(\S+)\t(\S+)"),
    }


def quality(texts: list[Text], cut: Cut, search: Cut) -> tuple[list[str], int]:
    """Return the recall of queries in either mode and the precision of plain ones; and the number of terms."""
    postings, size = defaultdict(set), 0
    for number, (text, _) in enumerate(texts):
        for term in filter(str.strip, search(text)):
            postings[term].add(number)
            size += 1

    def hits(name: str, mode: Cut) -> set[int]:
        return set.intersection(*(postings[term] for term in filter(str.strip, mode(name))))

    queries = [(number, name) for number, each in enumerate(texts) for name in each.names]
    recalls = [statistics.mean(number in hits(name, mode) for number, name in queries) for mode in (cut, search)]
    found = [name in texts[number].text for name in {name for _, name in queries} for number in hits(name, cut)]
    return [f"{share:.1%}" for share in (*recalls, statistics.mean(found))], size


def recall(models: dict[str, shardtag.Model], dev: bool) -> None:
    cuts: dict[str, tuple[Cut, Cut]] = {"jieba": (jieba.lcut, jieba.lcut_for_search)}
    cuts |= {name: (model.cut, partial(model.cut, search=True)) for name, model in models.items()}
    rows = []
    for corpus, texts in corpora(dev).items():
        found = {name: quality(texts, *modes) for name, modes in cuts.items()}
        title = f"{corpus}, {sum(len(each.names) for each in texts):,} names"
        rows += [[title, name, *shares, f"{size / found['jieba'][1]:.2f}"] for name, (shares, size) in found.items()]
    print_table(["Texts", "", "Recall", "With queries in search mode", "Hits that have the name", "Terms"], rows)


def cpu_seconds(cut: Cut, texts: list[str]) -> float:
    started = time.process_time()
    for text in texts:
        cut(text)
    return time.process_time() - started


def speed(models: dict[str, shardtag.Model]) -> None:
    """Each round has new text, and the two sides take turns."""
    with lzma.open(DATA / "raw-zh" / "cctv-news.txt.xz", "rt", encoding="utf-8") as file:
        lines = [line.strip() for line in itertools.islice(file, 2 * ROUNDS * LINES_A_ROUND)]
    paragraphs = [lines[first :: 2 * ROUNDS] for first in range(2 * ROUNDS)]
    queries = [re.findall(f".{{{QUERY_LENGTH}}}", "".join(texts)) for texts in paragraphs[ROUNDS:]]
    rows = []
    for name, model in models.items():
        ours = partial(model.cut, search=True)
        ratios = [
            statistics.median(cpu_seconds(rjieba.cut_for_search, texts) / cpu_seconds(ours, texts) for texts in rounds)
            for rounds in (paragraphs[:ROUNDS], queries)
        ]
        rows.append([name, *(f"{ratio:.2f}x" for ratio in ratios)])
    print_table(["Against `rjieba.cut_for_search`", "Paragraphs", f"{QUERY_LENGTH} characters"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*")
    parser.add_argument("--dev", action="store_true")
    arguments = parser.parse_args()
    trained = (shardtag.train(task, DATA / "pku199801" / "train.txt") for task in ("seg", "segtag"))
    loaded = map(shardtag.load, arguments.models) if arguments.models else trained
    models = {f"`{model.info()['task']}`": model for model in loaded}
    recall(models, arguments.dev)
    speed(models)


if __name__ == "__main__":
    main()
