"""The peer for tagging speed: LTP's legacy pipeline, a segmenter and then a tagger, each with its own features.

ltp_segtag.py train CORPUS MODEL EPOCHS
ltp_segtag.py tag MODEL TEXT OUT
"""

import itertools
import sys
from pathlib import Path

from ltp_extension.perceptron import Algorithm, CWSModel, CWSTrainer, POSModel, POSTrainer

BATCH = 1000


def train(corpus: str, model: str, epochs: str) -> None:
    sentences = [[item.rsplit("/", 1) for item in line.split()] for line in Path(corpus).read_text("utf-8").split("\n")]
    words = Path(f"{model}.words")
    words.write_text("".join(" ".join(word for word, _ in items) + "\n" for items in sentences if items), "utf-8")
    tags = sorted({tag for items in sentences for _, tag in items})
    for trainer, data, part in ((CWSTrainer(), str(words), "cws"), (POSTrainer(tags), corpus, "pos")):
        trainer.epoch, trainer.algorithm, trainer.verbose = int(epochs), Algorithm("PaI", 1.0), False
        trainer.load_train_data(data)
        trainer.train().save(f"{model}.{part}.bin")


def tag(model: str, text: str, out: str) -> None:
    segmenter, tagger = CWSModel.load(f"{model}.cws.bin"), POSModel.load(f"{model}.pos.bin")
    with open(text, encoding="utf-8") as lines, open(out, "w", encoding="utf-8") as tagged:
        while batch := list(map(str.strip, itertools.islice(lines, BATCH))):
            sentences = segmenter.batch_predict(batch, False)
            for words, tags in zip(sentences, tagger.batch_predict(sentences, False), strict=True):
                print(" ".join(map("/".join, zip(words, tags, strict=True))), file=tagged)


if __name__ == "__main__":
    {"train": train, "tag": tag}[sys.argv[1]](*sys.argv[2:])
