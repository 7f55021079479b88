"""Word segmentation alone: `segtag` with the empty string as its only tag."""

from shardtag.corpus.formats import looks_like_conllu, tagged_format
from shardtag.corpus.sources import Block
from shardtag.tasks.examples import Example
from shardtag.tasks.segtag import SegTag


class Seg(SegTag):
    gold_formats = ("words", *SegTag.gold_formats)
    tagged = False

    def recognise(self, sample: list[str], gold: bool) -> str:
        return "conllu" if looks_like_conllu(sample) else tagged_format(sample) or "words"

    def read(self, block: Block, format: str) -> list[Example]:
        if format == "words":
            sentences = list(filter(None, map(str.split, block.lines)))
        else:
            sentences = [words for words, _ in super().read(block, format)]
        return [[words, [""] * len(words)] for words in sentences]
