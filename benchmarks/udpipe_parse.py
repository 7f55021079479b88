"""The peer for `parse`: the default parser of UDPipe 1, on the file's own tags.

udpipe_parse.py train TREEBANK MODEL    trains for one iteration, and prints its seconds
udpipe_parse.py parse MODEL FILE OUT
"""

import sys
import time
from pathlib import Path

from ufal import udpipe


def trained(treebank: str, tokenizer: str, tagger: str, parser: str) -> bytes:
    """A model with these options for its three parts."""
    reader, sentences = udpipe.InputFormat.newConlluInputFormat(), udpipe.Sentences()
    reader.setText(Path(treebank).read_text("utf-8"))
    while reader.nextSentence(sentence := udpipe.Sentence()):
        sentences.push_back(sentence)
    error = udpipe.ProcessingError()
    data = udpipe.Trainer.train("morphodita_parsito", sentences, udpipe.Sentences(), tokenizer, tagger, parser, error)
    if error.occurred():
        sys.exit(error.message)
    return bytes(data)


def train(treebank: str, model: str) -> None:
    started = time.perf_counter()
    data = trained(treebank, "none", "none", "iterations=1")
    print(time.perf_counter() - started)
    Path(model).write_bytes(data)


def parse(model: str, source: str, out: str) -> None:
    loaded = udpipe.Model.load(model)
    pipeline = udpipe.Pipeline(loaded, "conllu", udpipe.Pipeline.NONE, udpipe.Pipeline.DEFAULT, "conllu")
    Path(out).write_text(pipeline.process(Path(source).read_text("utf-8")), "utf-8")


if __name__ == "__main__":
    {"train": train, "parse": parse}[sys.argv[1]](*sys.argv[2:])  # type: ignore[operator]
