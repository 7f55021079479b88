"""Writing `word/tag` items, a sentence a line."""

import re

from shardtag.corpus.batch import TAG, WORD, Batch, mapped_layer
from shardtag.corpus.lines import has_line_break
from shardtag.corpus.writers.base import Writer, check_labels
from shardtag.text.items import join_items

# A slash that ends a tag is read back correctly, as in "///" for the tag "/".
_BREAKS_ITEM = re.compile(r"\s|/(?!$)")


class TextWriter(Writer):
    name = "text"

    def write(self, batch: Batch) -> str:
        if self.schema.predicts(TAG):
            check_labels(batch.layers[TAG], "word/tag text", _BREAKS_ITEM)
        words = batch.layers[WORD]
        if has_line_break("".join(batch.texts or ())):
            words = mapped_layer(_on_one_line, words)
        return join_items(words, batch.layers[TAG], "/")


def _on_one_line(word: str) -> str:
    return "".join(line.strip() for line in word.splitlines())
