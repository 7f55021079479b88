"""The peer for `ud`: UDPipe 1's whole pipeline, with its default tokenizer, tagger and parser.

udpipe_ud.py train TREEBANK MODEL    trains each part briefly, which is enough to time it
udpipe_ud.py run MODEL FILE OUT
"""

import sys
from pathlib import Path

from udpipe_parse import trained
from ufal import udpipe


def train(treebank: str, model: str) -> None:
    Path(model).write_bytes(trained(treebank, "epochs=5", "iterations=3", "iterations=1"))


def run(model: str, source: str, out: str) -> None:
    loaded = udpipe.Model.load(model)
    pipeline = udpipe.Pipeline(loaded, "tokenize", udpipe.Pipeline.DEFAULT, udpipe.Pipeline.DEFAULT, "conllu")
    Path(out).write_text(pipeline.process(Path(source).read_text("utf-8")), "utf-8")


if __name__ == "__main__":
    {"train": train, "run": run}[sys.argv[1]](*sys.argv[2:])  # type: ignore[operator]
