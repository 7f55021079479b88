"""`crossval` on 200 documents: its time, how well it foretells the score on further ones, and the errors that it finds.

python benchmarks/crossval.py [time | scores | chance | curve | errors] [DRAW]
"""

import json
import random
import re
import statistics
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple

from annotated_documents import (
    ANNOTATED,
    CORPORA,
    Document,
    Entity,
    annotated_and_further,
    documents_in,
    drawn,
    write_documents,
)
from measure import DATA, median_run, print_table, scores, shardtag, split

TOLERANCE = 3  # points
DRAWS = 2000
PLANTED = 100
KINDS = ("wrong type", "missed entity", "wrong boundary", "spurious entity")
WORD = re.compile(r"\w+")


class Planted(NamedTuple):
    kind: str
    line: int
    start: int  # of all the text whose labels changed
    end: int


def crossval(path: Path, *flags: object) -> dict[str, Any]:
    result: dict[str, Any] = json.loads(shardtag("crossval", "ner", path, "--json", *flags).output)
    return result


def timing(corpus: str, draw: int, scratch: Path) -> dict[str, object]:
    path = write_documents(annotated_and_further(corpus, draw)[0], scratch / "annotated.jsonl")
    run = median_run(lambda: shardtag("crossval", "ner", path, "--cores", 2))
    return {"seconds": f"{run.seconds:.1f}", "CPU seconds": f"{run.cpu_seconds:.1f}", "MB": f"{run.megabytes:.0f}"}


def foretelling(corpus: str, draw: int, scratch: Path) -> dict[str, object]:
    annotated, further = annotated_and_further(corpus, draw)
    result = crossval(path := write_documents(annotated, scratch / "annotated.jsonl"))
    shardtag("train", "ner", path, "-o", model := scratch / "model")
    return {
        "crossval F1": "{f1:.1f} ({low:.1f} to {high:.1f})".format(f1=result["f1"], **result["interval"]["f1"]),
        "F1 on further documents": f"{scores(model, write_documents(further, scratch / 'further.jsonl'))['f1']:.1f}",
    }


def sampling(corpus: str, draw: int, scratch: Path) -> dict[str, object]:
    """Score one model, of the dev file, on both sides of many draws. Only their documents can make them differ."""
    train, dev, _ = split(DATA / corpus)
    assert dev, "both corpora have a dev file"
    documents = documents_in(train)
    learnt = write_documents(documents_in(dev), scratch / "dev.jsonl")
    shardtag("train", "ner", learnt, "-o", model := scratch / "model")
    texts = write_documents(documents, scratch / "texts.jsonl", with_entities=False)
    counts = []
    for document, line in zip(documents, shardtag("predict", model, texts).output.splitlines(), strict=True):
        found = {Entity(each["start"], each["end"], each["label"]) for each in json.loads(line)["entities"]}
        counts.append((len(found.intersection(document.entities)), len(found) + len(document.entities)))

    def f1(sample: list[tuple[int, int]]) -> float:
        return 100 * 2 * sum(correct for correct, _ in sample) / sum(found_and_gold for _, found_and_gold in sample)

    gaps = [f1(annotated) - f1(further) for annotated, further in (drawn(counts, each) for each in range(DRAWS))]
    return {
        "gap in three draws": ", ".join(f"{gap:+.1f}" for gap in gaps[draw : draw + 3]),
        f"in {DRAWS}": f"{statistics.mean(gaps):+.1f} ± {statistics.stdev(gaps):.1f}",
        f"within {TOLERANCE} points": f"{statistics.mean(abs(gap) <= TOLERANCE for gap in gaps):.0%}",
    }


def extrapolating(corpus: str, draw: int, scratch: Path) -> dict[str, object]:
    """Twice the data takes the first of the further documents, so both of its sides are scored on the others."""
    annotated, further = annotated_and_further(corpus, draw)
    expected = crossval(path := write_documents(annotated, scratch / "annotated.jsonl"), "--curve")["expected"]
    shardtag("train", "ner", path, "-o", once := scratch / "once")
    doubled = write_documents(annotated + further[:ANNOTATED], scratch / "doubled.jsonl")
    shardtag("train", "ner", doubled, "-o", twice := scratch / "twice")
    rest = write_documents(further[ANNOTATED:], scratch / "rest.jsonl")
    return {
        "expected of all the data": f"{expected['all_data']:.1f}",
        "expected gain of twice the data": f"{expected['twice_the_data'] - expected['all_data']:.1f}",
        "its gain": f"{scores(twice, rest)['f1'] - scores(once, rest)['f1']:.1f}",
    }


def finding(corpus: str, draw: int, scratch: Path) -> dict[str, object]:
    documents, planted = with_errors(annotated_and_further(corpus, draw)[0], random.Random(draw))
    listed = crossval(write_documents(documents, scratch / "planted.jsonl"))["label_errors"][:PLANTED]
    found = Counter(each.kind for each in planted if any(is_at(error, each, documents) for error in listed))
    return {f"found, of {PLANTED}": found.total(), **{kind: found[kind] for kind in KINDS}}


def with_errors(documents: list[Document], chance: random.Random) -> tuple[list[Document], list[Planted]]:
    """Plant as many errors of each kind: at random entities, or for a spurious one, at a random word."""
    documents = [Document(text, list(entities)) for text, entities in documents]
    types = sorted({entity.label for document in documents for entity in document.entities})
    entities = [(number, entity) for number, document in enumerate(documents) for entity in document.entities]
    words = [(number, word.span()) for number, each in enumerate(documents) for word in WORD.finditer(each.text)]
    planted: list[Planted] = []
    while len(planted) < PLANTED:
        kind = KINDS[len(planted) % len(KINDS)]
        if kind == "spurious entity":
            number, span = chance.choice(words)
            old, new = [], [Entity(*span, chance.choice(types))]
        else:
            number, entity = chance.choice(entities)
            old, new = [entity], spoilt(entity, kind, documents[number].text, types, chance)
        error = Planted(kind, number + 1, min(each.start for each in old + new), max(each.end for each in old + new))
        others = [each for each in documents[number].entities if each not in old]
        taken: list[Entity | Planted] = [*others, *(each for each in planted if each.line == error.line)]
        if old != new and not any(each.start < error.end and error.start < each.end for each in taken):
            documents[number].entities[:] = sorted(others + new)
            planted.append(error)
    return documents, planted


def spoilt(entity: Entity, kind: str, text: str, types: list[str], chance: random.Random) -> list[Entity]:
    if kind == "missed entity":
        return []
    if kind == "wrong type":
        return [entity._replace(label=chance.choice([name for name in types if name != entity.label]))]
    # A word more or a word less, at either end.
    words = [word.span() for word in WORD.finditer(text, entity.start, entity.end)]
    spans = [(words[1][0], entity.end), (entity.start, words[-2][1])] if len(words) > 1 else []
    if before := re.search(r"\w+ \Z", text[: entity.start]):
        spans.append((before.start(), entity.end))
    if after := re.match(r" \w+", text[entity.end :]):
        spans.append((entity.start, entity.end + after.end()))
    return [Entity(*chance.choice(spans), entity.label) if spans else entity]


def is_at(error: dict[str, Any], planted: Planted, documents: list[Document]) -> bool:
    """Say whether a listed error overlaps a planted one. It is found in its document by its context."""
    if error["line"] != planted.line:
        return False
    before, marked, after = ("".join(error[part].split()) for part in ("before", "text", "after"))
    text = documents[planted.line - 1].text
    start, end = (len("".join(text[:offset].split())) for offset in (planted.start, planted.end))
    starts = (at.start() + len(before) for at in re.finditer(re.escape(before + marked + after), "".join(text.split())))
    return any(first < end and start < first + len(marked) for first in starts)


PARTS = {"time": timing, "scores": foretelling, "chance": sampling, "curve": extrapolating, "errors": finding}

if __name__ == "__main__":
    for part in sys.argv[1:2] or PARTS:
        with tempfile.TemporaryDirectory() as folder:
            rows = {name: PARTS[part](name, int(sys.argv[2]) if sys.argv[2:] else 0, Path(folder)) for name in CORPORA}
        print_table(["corpus", *rows[CORPORA[0]]], [[name, *row.values()] for name, row in rows.items()])
