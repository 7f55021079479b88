"""The peer for `parse`: the default parser of UDPipe 1, on the file's own tags.

udpipe_parse.py train TREEBANK MODEL    trains for one iteration, and prints its seconds
udpipe_parse.py parse MODEL FILE OUT
"""

import sys
import time
from pathlib import Path

from ufal import udpipe


def train(treebank: str, model: str) -> None:
    reader, sentences = udpipe.InputFormat.newConlluInputFormat(), udpipe.Sentences()
    reader.setText(Path(treebank).read_text("utf-8"))
    while reader.nextSentence(sentence := udpipe.Sentence()):
        sentences.push_back(sentence)
    started, error = time.perf_counter(), udpipe.ProcessingError()
    data = udpipe.Trainer.train(
        "morphodita_parsito", sentences, udpipe.Sentences(), "none", "none", "iterations=1", error
    )
    if error.occurred():
        sys.exit(error.message)
    print(time.perf_counter() - started)
    Path(model).write_bytes(data)


def parse(model: str, source: str, out: str) -> None:
    loaded = udpipe.Model.load(model)
    pipeline = udpipe.Pipeline(loaded, "conllu", udpipe.Pipeline.NONE, udpipe.Pipeline.DEFAULT, "conllu")
    Path(out).write_text(pipeline.process(Path(source).read_text("utf-8")), "utf-8")


if __name__ == "__main__":
    {"train": train, "parse": parse}[sys.argv[1]](*sys.argv[2:])  # type: ignore[operator]
