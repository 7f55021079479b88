"""Going on from a model with `--init`, against training afresh on all the data.

python benchmarks/continuing.py
"""

import tempfile
from pathlib import Path

from measure import DATA, print_table, scores, sentences_in, shardtag, split


def compare(name: str, task: str, old: list[str], new: list[str], tests: list[Path], scratch: Path) -> list[list[str]]:
    files = {"old": old, "new": new, "some": old[::10]}
    for file, sentences in files.items():
        (scratch / file).write_text("".join(sentences), "utf-8")
    init = ("--init", scratch / "0")
    methods = {
        "The old model": (scratch / "old",),
        "`--init`, new data": (scratch / "new", *init),
        "`--init`, new data and a tenth of the old": (scratch / "new", scratch / "some", *init),
        "Afresh, all data": (scratch / "old", scratch / "new"),
    }
    rows = []
    for number, (method, flags) in enumerate(methods.items()):
        seconds = shardtag("train", task, *flags, "-o", model := scratch / str(number)).seconds
        found = [scores(model, test)["joint_f1" if task == "segtag" else "seg_f1"] for test in tests]
        rows.append([name * (not number), method, f"{found[0]:.2f}", f"{found[-1]:.2f}", f"{seconds:.1f} s"])
    return rows


def words_of(treebank: Path) -> list[str]:
    rows = ([line.split("\t") for line in sentence.splitlines()] for sentence in sentences_in(treebank))
    return [" ".join(row[1] for row in words if row[0].isdigit()) + "\n" for words in rows]


if __name__ == "__main__":
    (news, _, news_test), (wiki, _, wiki_test) = split(DATA / "pku199801"), split(DATA / "ud-zh-gsd")
    lines = sentences_in(news)
    cut = len(lines) * 9 // 10
    with tempfile.TemporaryDirectory() as folder:
        table = compare(
            "A tenth more of pku199801, joint F1", "segtag", lines[:cut], lines[cut:], [news_test], Path(folder)
        )
        tests = [news_test, wiki_test]
        table += compare("pku199801, then ud-zh-gsd, seg F1", "seg", lines, words_of(wiki), tests, Path(folder))
    print_table(["Data", "Method", "Old test", "New test", "Time"], table)
