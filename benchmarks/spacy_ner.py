"""The peer for `ner`: spaCy's small English model, with its tokenizer and its entity recogniser alone.

spacy_ner.py make MODEL    saves those two of en_core_web_sm, which must be installed
spacy_ner.py run MODEL FILE OUT
"""

import json
import os
import sys
from pathlib import Path

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

import spacy


def make(model: str) -> None:
    others = ["tok2vec", "tagger", "parser", "senter", "attribute_ruler", "lemmatizer"]
    spacy.load("en_core_web_sm", exclude=others).to_disk(model)


def run(model: str, source: str, out: str) -> None:
    with open(out, "w", encoding="utf-8") as file:
        for document in spacy.load(model).pipe(Path(source).read_text("utf-8").splitlines()):
            entities = [[entity.start_char, entity.end_char, entity.label_] for entity in document.ents]
            file.write(json.dumps({"text": document.text, "entities": entities}) + "\n")


if __name__ == "__main__":
    {"make": make, "run": run}[sys.argv[1]](*sys.argv[2:])  # type: ignore[operator]
