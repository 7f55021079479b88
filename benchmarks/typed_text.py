"""The test sets as people would type them: other typography, other case, and other line breaks.

python benchmarks/typed_text.py ner | ud | seg [--corpus FOLDER] [--model FILE] [--dev]
"""

import argparse
import itertools
import json
import re
import tempfile
import textwrap
import unicodedata
from collections.abc import Callable, Iterator
from pathlib import Path

from measure import DATA, print_table, scores, sentences_in, shardtag, split, words_and_tags
from raw_text import write_prose

from shardtag.corpus.spacing import detokenized_spaces

CORPORA = {"ner": "conll2002-es", "ud": "ud-fr-sequoia-2.5", "seg": "pku199801"}
COLUMNS, CHINESE_CHARACTERS = 72, 30
SENTENCES_A_TEXT = 4
NAMES_A_TEXT = 4

Rewrite = Callable[[list[str]], list[str]]  # of a sentence's tokens
Span = tuple[int, int, str]


def curly(tokens: list[str]) -> list[str]:
    quotes = itertools.cycle("“”")
    kin = {"...": "…", "--": "—"}
    return [next(quotes) if token == '"' else kin.get(token, token.replace("'", "’")) for token in tokens]


def each(change: Callable[[str], str]) -> Rewrite:
    return lambda tokens: list(map(change, tokens))


def zero_width(tokens: list[str]) -> list[str]:
    marks = itertools.cycle(["{}", "{}\u200b", "{}", "\u200e{}", "{}\u2060"])
    return [next(marks).format(token) for token in tokens]


REWRITES: dict[str, Rewrite] = {
    "As it is": list,
    "Curly quotes and apostrophes": curly,
    "NFD": each(lambda token: unicodedata.normalize("NFD", token)),
    "Soft hyphens and ligatures": each(lambda token: re.sub(r"(\w{3})(?=\w\w)", "\\1\xad", token).replace("fi", "ﬁ")),
    "Zero-width marks": zero_width,
    "Lower case": each(str.lower),
    "Capitals": each(str.upper),
}


def wrapped(text: str) -> str:
    """Wrap each paragraph at its spaces, which keeps the offsets."""
    lines = (
        textwrap.wrap(each, COLUMNS, break_on_hyphens=False, break_long_words=False) for each in text.split("\n\n")
    )
    return "\n\n".join(map("\n".join, lines))


def ud(model: Path, gold: Path, scratch: Path) -> Iterator[list[str]]:
    rewritten, text, output = (scratch / name for name in ("gold.conllu", "text", "output.conllu"))

    def row(name: str) -> list[str]:
        shardtag("predict", model, text, "--out", output)
        found = json.loads(shardtag("eval", "ud", rewritten, "--predicted", output, "--json").output)
        return [name, *(f"{found[measure]:.2f}" for measure in ("sentences", "words", "upos", "lemmas", "las"))]

    yield ["Text", "Sentences", "Words", "UPOS", "Lemmas", "LAS"]
    for name, rewrite in reversed(REWRITES.items()):
        rewritten.write_text("".join(_rewritten_tree(each, rewrite) for each in sentences_in(gold)), "utf-8")
        write_prose(rewritten, text)
        yield row(name)
    text.write_text(wrapped(text.read_text("utf-8")), "utf-8")
    yield row(f"Wrapped at {COLUMNS} columns")


def _rewritten_tree(sentence: str, rewrite: Rewrite) -> str:
    """Rewrite the tokens and the text. The words within a multiword token stay."""
    lines = [line.split("\t") for line in sentence.strip().split("\n")]
    tokens, covered = [], 0
    for row in (row for row in lines if len(row) == 10 and "." not in row[0]):
        first, _, last = row[0].partition("-")
        if int(first) > covered:
            tokens.append(row)
        covered = max(covered, int(last or 0))
    for row, form in zip(tokens, rewrite([row[1] for row in tokens]), strict=True):
        row[1] = form
    text = "".join(row[1] + " " * ("SpaceAfter=No" not in row[9]) for row in tokens)
    kept = ["\t".join(row) for row in lines if not re.match(r"# text *=", row[0])]
    return "\n".join([f"# text = {text.strip()}", *kept]) + "\n\n"


def ner(model: Path, gold: Path, scratch: Path) -> Iterator[list[str]]:
    sentences = [[line.split() for line in each.strip().split("\n")] for each in sentences_in(gold)]
    groups = [sentences[first : first + SENTENCES_A_TEXT] for first in range(0, len(sentences), SENTENCES_A_TEXT)]

    def row(name: str, texts: list[tuple[str, list[Span]]]) -> list[str]:
        records = (json.dumps({"text": text, "label": spans}) + "\n" for text, spans in texts)
        (scratch / "gold.jsonl").write_text("".join(records))
        return [name, f"{scores(model, scratch / 'gold.jsonl')['f1']:.2f}"]

    yield ["Text", "F1"]
    for name, rewrite in REWRITES.items():
        yield row(name, [_typed_text(group, rewrite) for group in groups])
    plain = [_typed_text(group, list) for group in groups]
    yield row("An emoji after each name", [_typed_text(group, list, "😀") for group in groups])
    yield row(f"Wrapped at {COLUMNS} columns", [(wrapped(text), spans) for text, spans in plain])
    people = [text[start:end] for text, spans in plain for start, end, type in spans if type == "PER"]
    names = [name for name in people if " " in name]
    lists = (names[first : first + NAMES_A_TEXT] for first in range(0, len(names), NAMES_A_TEXT))
    texts = map("\n".join, lists)
    yield row("A name on each line", [(text, [(*m.span(), "PER") for m in re.finditer(".+", text)]) for text in texts])


def _typed_text(sentences: list[list[list[str]]], rewrite: Rewrite, after_name: str = "") -> tuple[str, list[Span]]:
    """Detokenize some sentences. One that has no full stop, such as a headline, ends its paragraph."""
    text = ""
    spans: list[Span] = []
    for rows in sentences:
        tokens, labels = [row[0] for row in rows], [row[-1] for row in rows]
        spaces = [*detokenized_spaces(tokens)[:-1], " " if tokens[-1] == "." else "\n\n"]
        for token, space, label, following in zip(rewrite(tokens), spaces, labels, [*labels[1:], "O"], strict=True):
            if label != "O":
                start = spans.pop()[0] if label[0] == "I" and spans and spans[-1][2] == label[2:] else len(text)
                spans.append((start, len(text) + len(token), label[2:]))
            text += token + after_name * (label != "O" and following[0] != "I") + space
    return text.strip(), spans


def seg(model: Path, gold: Path, scratch: Path) -> Iterator[list[str]]:
    sentences = words_and_tags(gold).column(0)
    rewritten, text, output = (scratch / name for name in ("gold", "text", "output"))

    def row(name: str, rewrite: Rewrite, width: int | None = None, *flags: str) -> list[str]:
        words = list(map(rewrite, sentences))
        rewritten.write_text("".join(" ".join(each) + "\n" for each in words), "utf-8")
        texts = (re.sub(f"(.{{{width}}})(?=.)", "\\1\n", "".join(each)) if width else "".join(each) for each in words)
        records = (each + "\n\n" if flags else json.dumps({"text": each}) + "\n" for each in texts)
        text.write_text("".join(records), "utf-8")
        shardtag("predict", model, text, "--output", "text", "--out", output, *flags)
        found = json.loads(shardtag("eval", "seg", rewritten, "--predicted", output, "--json").output)
        return [name, f"{found['seg_f1']:.2f}"]

    radicals = {ord(unicodedata.normalize("NFKC", chr(code))): code for code in range(0x2F00, 0x2FD6)}
    yield ["Text", "F1"]
    yield row("As it is", list)
    yield row("Straight quotes", each(lambda word: re.sub("[“”]", '"', word)))
    yield row("Zero-width marks", each(lambda word: word[0] + "\u200b" * (len(word) == 3) + word[1:]))
    yield row("Kangxi radicals", each(lambda word: word.translate(radicals)))
    yield row(f"Wrapped at {CHINESE_CHARACTERS} characters, in records", list, CHINESE_CHARACTERS)
    yield row("The same in a file, with `--lines wrapped`", list, CHINESE_CHARACTERS, "--lines", "wrapped")


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("task", choices=CORPORA)
    parser.add_argument("--corpus", type=Path)
    parser.add_argument("--model", type=Path, help="in place of training one")
    parser.add_argument("--dev", action="store_true", help="score on the dev data")
    arguments = parser.parse_args()
    train, dev, test = split(arguments.corpus or DATA / CORPORA[arguments.task])
    with tempfile.TemporaryDirectory() as folder:
        model = arguments.model or Path(folder, "model")
        if not arguments.model:
            shardtag("train", arguments.task, train, "--dev", dev, "-o", model)
        table = {"ner": ner, "ud": ud, "seg": seg}[arguments.task]
        header, *rows = table(model, dev if arguments.dev and dev else test, Path(folder))
        print_table(header, rows)
