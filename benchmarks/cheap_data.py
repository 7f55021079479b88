"""Word classes and partial annotation: what each gains on test data, and what classes cost.

python benchmarks/cheap_data.py [classes | parsing | partial | size]
"""

import itertools
import json
import lzma
import random
import statistics
import sys
import tempfile
from functools import cache
from pathlib import Path

import numpy as np
from measure import DATA, Run, copies_per_second, our_tagger, print_table, scores, sentences_in, shardtag, split

# A corpus, its language, its task and its measures.
TAGGING = [
    ("conll2002-es", "es", "label", ["f1"]),
    ("conll2000", "en", "label", ["f1"]),
    ("wnut17", "en", "label", ["f1"]),
    ("wnut17", "en", "ner", ["f1"]),
    ("weibo-ner", "zh", "ner", ["f1"]),
    ("sighan2005-pku", "zh", "seg", ["seg_f1"]),
]
PARSING = [("ud-en-ewt", "en", "parse", ["accuracy", "las"])]


def write_vectors(folder: Path, out: Path) -> None:
    """In fastText's text format."""
    rows = [" ".join(f"{value:.4g}" for value in row) for row in np.load(folder / "vectors.npy").tolist()]
    lines = (folder / "words.tsv").read_text("utf-8").split("\n")[:-1]
    with out.open("w", encoding="utf-8") as file:
        file.write(f"{len(lines)} {rows[0].count(' ') + 1}\n")
        file.writelines(f"{word} {rows[int(row)]}\n" for word, _, row in (line.rpartition("\t") for line in lines))


@cache
def classes_of(source: str, language: str, scratch: Path) -> Path:
    out, folder = scratch / f"{source}-{language}", DATA / f"{source}-{language}"
    if source == "vectors":
        write_vectors(folder, scratch / "vectors")
    run = shardtag("classes", *(["--vectors", scratch / "vectors"] if source == "vectors" else [folder]), "-o", out)
    print(f"{folder.name}: {run.seconds:.0f} s, {run.megabytes:.0f} MB", flush=True)
    return out


def shuffled(classes: Path) -> Path:
    """The worst of classes: the same ones, dealt to the words at random."""
    words, _, rows = zip(*(line.partition("\t") for line in classes.read_text("utf-8").split("\n")[1:-1]), strict=True)
    dealt = zip(words, random.Random(0).sample(rows, len(rows)), strict=True)
    (out := classes.with_suffix(".shuffled")).write_text("".join(f"{word}\t{row}\n" for word, row in dealt), "utf-8")
    return out


def files_of(corpus: str, scratch: Path) -> tuple[Path, Path | None, Path]:
    if corpus == "sighan2005-pku":
        return *split(DATA / "pku199801")[:2], DATA / corpus / "test-gold.txt"
    if corpus != "weibo-ner":
        return split(DATA / corpus)
    # Each character there is followed by its place in its word, which raw text lacks.
    parts = [scratch / f"weibo.{name}" for name in ("train", "dev", "test")]
    for part in parts:
        lines = (DATA / corpus / f"weiboNER_2nd_conll{part.suffix}").read_text("utf-8").split("\n")
        part.write_text("".join(f"{line[0]}\t{line.split()[-1]}\n" if line else "\n" for line in lines), "utf-8")
    return parts[0], parts[1], parts[2]


def gains(cases: list[tuple[str, str, str, list[str]]], scratch: Path, more: bool) -> None:
    rows = []
    for corpus, language, task, measures in cases:
        train, dev, test = files_of(corpus, scratch)
        files = [classes_of(source, language, scratch) for source in ("vectors", "raw")]
        cells, sizes = [], []
        for number, chosen in enumerate([[], files[:1], files[1:], *[files, [shuffled(files[1])]] * more]):
            flags = [flag for path in chosen for flag in ("--classes", path)] + (["--dev", dev] if dev else [])
            run = shardtag("train", task, train, "-o", model := scratch / f"model{number}", *flags)
            cells.append(", ".join(f"{scores(model, test)[measure]:.2f}" for measure in measures))
            sizes.append(model.stat().st_size / 1e6)
            print(
                f"{corpus}, {len(chosen)} files: {cells[-1]}; {run.seconds:.0f} s, {run.megabytes:.0f} MB", flush=True
            )
        rows.append([f"{corpus}, `{task}`", *cells, f"{max(sizes) - sizes[0]:.1f} MB"])
        if corpus in ("conll2002-es", "sighan2005-pku", "ud-en-ewt"):
            text = test.with_name("test-raw.txt") if task == "seg" else test
            print(f"{corpus}: prediction keeps {kept_speed(text, 3, scratch)} of its speed", flush=True)
    print_table(
        ["", "No classes", "Vectors", "Raw text", *["Both", "Shuffled"] * more, "The model grows by up to"], rows
    )


def kept_speed(text: Path, models: int, scratch: Path) -> str:
    """Of each model after the first."""
    (padded := scratch / f"text{text.suffix}").write_text(text.read_text("utf-8").rstrip() + "\n\n", "utf-8")
    taggers = [our_tagger(scratch / f"model{number}") for number in range(models)]
    copies_per_second(taggers[0], padded, scratch)  # leaves enough copies
    source = scratch / f"copies{text.suffix}"
    rounds = [[tagger(source, scratch / "tagged").seconds for tagger in taggers] for _ in range(3)]
    return ", ".join(f"{statistics.median(each[0] / each[n] for each in rounds):.0%}" for n in range(1, models))


def marked(sentence: str, task: str, rng: random.Random) -> tuple[str, str]:
    """With each entity kept by the toss of a coin: as a record, and as columns in which the others are O."""
    rows = [line.split() for line in sentence.strip().split("\n")]
    known: list[list[object]] = []
    at, keep = 0, False
    for row in rows:
        word, label = row[0], row[-1]
        keep = keep if label.startswith("I-") else label != "O" and rng.random() < 0.5
        if keep and task == "ner" and label.startswith("I-"):
            known[-1][1] = at + len(word)
        elif keep:
            known.append([at, at + len(word), label[2:] if task == "ner" else label])
        row[-1] = label if keep else "O"
        at += len(word) + 1
    text = {"text": " ".join(row[0] for row in rows)} if task == "ner" else {"tokens": [row[:-1] for row in rows]}
    return json.dumps({**text, "known": known}) + "\n", "".join(" ".join(row) + "\n" for row in rows) + "\n"


def partial(scratch: Path) -> None:
    train, dev, test = split(DATA / "conll2002-es")
    sentences = sentences_in(train)
    tenth, records, as_outside = (scratch / name for name in ("tenth", "records", "outside"))
    tenth.write_text("".join(sentences[::10]), "utf-8")
    columns = []
    for task in ("label", "ner"):
        rng = random.Random(0)
        rest = [marked(sentence, task, rng) for number, sentence in enumerate(sentences) if number % 10]
        for path, texts in zip((records, as_outside), zip(*rest, strict=True), strict=True):
            path.write_text("".join(texts), "utf-8")
        data: dict[str, list[object]] = {
            "A tenth in full": [tenth],
            "and the rest with unmarked words as `O`": [tenth, as_outside],
            "and the rest as `--partial`": [tenth, "--partial", records],
            "`--partial` alone, with `--init` from the tenth": ["--partial", records, "--init", scratch / "model0"],
            "The whole corpus": [train],
        }
        for number, flags in enumerate(data.values()):
            shardtag("train", task, *flags, "--dev", dev, "-o", scratch / f"model{number}")
        columns.append([f"{scores(scratch / f'model{number}', test)['f1']:.2f}" for number in range(len(data))])
    print_table(["Learnt from", "`label`", "`ner`"], list(zip(data, *columns, strict=True)))


def size(scratch: Path) -> None:
    """The English and the Spanish text together, and then ten times over."""
    paths = [path for language in ("en", "es") for path in sorted((DATA / f"raw-{language}").iterdir())]
    # Line by line, since a command's peak memory counts that of the process which starts it.
    words = 0
    with (text := scratch / "text").open("wb") as out:
        for line in itertools.chain.from_iterable(map(lzma.open, paths)):
            out.write(line)
            words += len(line.split())
    runs: dict[int, Run] = {}
    for copies in (1, 10):
        for copy in range(copies):
            (scratch / f"copy{copies}-{copy}").symlink_to(text)
        runs[copies] = shardtag("classes", scratch / f"copy{copies}-*", "-o", scratch / "classes")
    rows = [[f"{n * words / 1e6:.0f}M", f"{run.seconds:.0f} s", f"{run.megabytes:.0f} MB"] for n, run in runs.items()]
    print_table(["Words", "Time", "Peak memory"], rows)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for part in sys.argv[1:] or ["classes", "parsing", "partial", "size"]:
            if part in ("classes", "parsing"):
                gains(TAGGING if part == "classes" else PARSING, folder, more=part == "classes")
            else:
                {"partial": partial, "size": size}[part](folder)
